package dev.onceguard.testkit.internal.handle;

import static java.util.regex.Pattern.CASE_INSENSITIVE;
import static java.util.regex.Pattern.DOTALL;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What a statement does, as far as its words tell. Its values and comments are left out, so no report shows them. */
record SqlText(String words) {

    private static final Pattern VALUES_AND_COMMENTS = Pattern.compile("'[^']*+'|/\\*.*?\\*/|--[^\\n]*+", DOTALL);
    private static final Pattern ROW_LOCK = words("\\bfor\\s+(no\\s+key\\s+)?update\\b");
    private static final Pattern WRITE = words(
            "\\b(insert\\s+(?:ignore\\s+)?into|replace\\s+into|merge\\s+into|delete\\s+from|update|call)\\s+([\\w.\"`$]+)");
    private static final Pattern READ = words(
            "^[(\\s]*(select|with|values|table|show|explain|set|reset|lock|unlock|savepoint|release|rollback|begin|start)\\b");
    private static final Pattern BEGIN =
            words("^(begin(\\s+(work|transaction|isolation).*)?|start\\s+transaction.*?);?$");
    private static final Pattern COMMIT = words("^commit\\b");
    private static final Pattern ROLLBACK = words("^rollback(\\s+work)?;?$");
    private static final Pattern SESSION_LOCK = words("get_lock|advisory_lock|^lock\\s+tables");

    /** A query of a function and no table, apart from those that are known only to read, to count or to lock. */
    private static final Pattern FUNCTION = words(
            "^select\\s+(?:\\*\\s+from\\s+)?(?!(?:\\w*_(?:un)?lock\\w*|\\w*current\\w*|pg_\\w+|nextval|currval|lastval|version|now|last_insert_id|database|set_config|transaction_id|count|exists|coalesce|cast)\\s*\\()([\\w.]+)\\s*\\((?!.*\\bfrom\\b)");

    static SqlText of(String sql) {
        return new SqlText(VALUES_AND_COMMENTS.matcher(sql).replaceAll(" ").strip());
    }

    private static Pattern words(String regex) {
        return Pattern.compile(regex, CASE_INSENSITIVE | DOTALL);
    }

    boolean writes() {
        return write().find()
                || FUNCTION.matcher(words).find()
                || !READ.matcher(words).find();
    }

    boolean begins() {
        return BEGIN.matcher(words).find();
    }

    boolean commits() {
        return COMMIT.matcher(words).find();
    }

    boolean rollsBack() {
        return ROLLBACK.matcher(words).find();
    }

    /** Such a lock outlasts the transaction. */
    boolean locksForSession() {
        return SESSION_LOCK.matcher(words).find();
    }

    /** Such as "INSERT INTO orders". */
    String name() {
        Matcher function = FUNCTION.matcher(words);
        if (function.find()) {
            return "SELECT " + function.group(1) + "()";
        }
        Matcher write = write();
        return write.find()
                ? write.group(1).replaceAll("\\s+", " ").toUpperCase(Locale.ROOT) + " " + write.group(2)
                : words.split("[^A-Za-z]", 2)[0].toUpperCase(Locale.ROOT);
    }

    private Matcher write() {
        return WRITE.matcher(ROW_LOCK.matcher(words).replaceAll(" "));
    }
}
