package dev.onceguard.spring.internal.expression;

import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.expression.spel.ExpressionState;
import org.springframework.expression.spel.SpelNode;
import org.springframework.expression.spel.ast.CompoundExpression;
import org.springframework.expression.spel.ast.Elvis;
import org.springframework.expression.spel.ast.InlineList;
import org.springframework.expression.spel.ast.MethodReference;
import org.springframework.expression.spel.ast.OpPlus;
import org.springframework.expression.spel.ast.Ternary;

/** Finds a null that an expression would spell as "null", and so give all calls that lack an id one key. */
final class SpeltNull {

    private static final Set<String> SPELLING_METHODS = Set.of("format", "formatted", "join", "valueOf", "append");

    private SpeltNull() {}

    /** It evaluates only the branches that the expression takes. */
    static boolean isIn(SpelNode node, ExpressionState state) {
        if (node instanceof Ternary) {
            return isIn(node.getChild(Boolean.TRUE.equals(node.getChild(0).getValue(state)) ? 1 : 2), state);
        }
        if (node instanceof Elvis) {
            Object first = node.getChild(0).getValue(state);
            return isIn(node.getChild(first == null || first.equals("") ? 1 : 0), state);
        }
        boolean spells = node instanceof OpPlus
                || node instanceof InlineList
                || (node instanceof MethodReference method && SPELLING_METHODS.contains(method.getName()));
        return (spells || node instanceof MethodReference || node instanceof CompoundExpression)
                && childrenOf(node).anyMatch(part -> isIn(part, state) || (spells && isNull(part, state)));
    }

    private static boolean isNull(SpelNode part, ExpressionState state) {
        return !(part instanceof OpPlus) && part.getValue(state) == null;
    }

    private static Stream<SpelNode> childrenOf(SpelNode node) {
        return IntStream.range(0, node.getChildCount()).mapToObj(node::getChild);
    }
}
