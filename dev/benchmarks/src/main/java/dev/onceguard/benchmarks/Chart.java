package dev.onceguard.benchmarks;

import java.util.List;
import java.util.Locale;

/** Draws the ratios as bars on a logarithmic scale, each with a mark at its target. */
final class Chart {

    private static final int LEFT = 470;
    private static final int PER_DOUBLING = 52;
    private static final int ROW = 24;
    private static final int TOP = 52;
    private static final double LEAST = 0.25;

    private Chart() {}

    static String of(List<Report.Ratio> ratios) {
        int bottom = TOP + ROW * ratios.size();
        StringBuilder svg = new StringBuilder(format("""
                <svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 920 %d" font-family="sans-serif" font-size="12">
                <rect width="100%%" height="100%%" fill="white"/>
                <text x="16" y="24" font-size="15" font-weight="bold">Onceguard's rate over its rival's. A black mark is the target.</text>
                """, bottom + 12));
        for (double tick = LEAST; tick <= 64; tick *= 2) {
            svg.append(format(
                    """
                    <path d="M%1$d %2$dV%3$d" stroke="%4$s"/><text x="%1$d" y="%2$d" dy="-4" text-anchor="middle">%5$s×</text>
                    """, x(tick), TOP - 4, bottom, tick == 1 ? "#555" : "#ddd", tick < 1 ? tick : (Object) (int) tick));
        }
        for (int i = 0; i < ratios.size(); i++) {
            svg.append(bar(ratios.get(i), TOP + ROW * i));
        }
        return svg + "</svg>\n";
    }

    private static String bar(Report.Ratio ratio, int y) {
        int end = x(ratio.median());
        int mark = Double.isNaN(ratio.target()) ? 0 : x(ratio.target());
        return format(
                """
                <text x="16" y="%1$d">%2$s <tspan fill="#666">against %3$s</tspan></text>
                <path d="M%4$d %1$dm0 -4H%5$d" stroke="%6$s" stroke-width="14"/><text x="%7$d" y="%1$d">%8$.2f×</text>%9$s
                """,
                y + 16,
                ratio.work(),
                ratio.rival(),
                x(1),
                end,
                ratio.median() < ratio.target() ? "#d98324" : "#2b7a9b",
                Math.max(Math.max(end, x(1)), mark) + 8,
                ratio.median(),
                mark == 0 ? "" : format("<path d=\"M%d %dv20\" stroke=\"black\" stroke-width=\"2\"/>", mark, y + 2));
    }

    private static int x(double ratio) {
        return LEFT + (int) Math.round(PER_DOUBLING * Math.log(Math.max(ratio, LEAST) / LEAST) / Math.log(2));
    }

    @SuppressWarnings("AnnotateFormatMethod")
    private static String format(String pattern, Object... values) {
        return String.format(Locale.ROOT, pattern, values);
    }
}
