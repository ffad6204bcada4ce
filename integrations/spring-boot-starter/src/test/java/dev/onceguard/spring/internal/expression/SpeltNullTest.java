package dev.onceguard.spring.internal.expression;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Method;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;

class SpeltNullTest {

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            "#p0 + '-' + #p1"                                 |
            "(#p0 + #p1).toUpperCase()"                       |
            "#p0 != null ? #p0 + #p1 : 'none'"                |
            "#p1 ?: #p0 + #p1"                                |
            "'%s-%s'.formatted(#p0, #p1)"                     |
            "T(String).join('-', {#p0, #p1})"                 |
            "#p0.concat('-' + #p1)"                           |
            "#p1?.concat('-')"                                |
            "#p1 != null ? #p1.trim() + '-' : #p0"            | a
            "#p0 + '-' + (#p1 ?: 'none')"                     | a-none
            "'%s-%s'.formatted(#p0, 'null').toUpperCase()"    | A-NULL
            "T(java.util.Objects).toString(#p1, #p0)"         | a
            """)
    void aNullThatWouldBeSpeltOutMeansNoKey(String expression, String key) throws Exception {
        Method twoArguments = String.class.getMethod("replaceAll", String.class, String.class);

        Spel spel = Spel.parse(expression, twoArguments, false, new DefaultListableBeanFactory());

        assertThat(spel.text(new Object[] {"a", null}, null)).isEqualTo(key);
    }
}
