package dev.onceguard.systemtests;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {

    private static final String ROOT = "dev.onceguard";
    private static final JavaClasses PUBLISHED = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .withImportOption(location -> !location.contains("/testservers/"))
            .importPackages(ROOT);

    /** Each package, and those of ours that it may use. A dot stands for the root. */
    @ParameterizedTest
    @CsvSource({
        "store, store",
        "., . store internal.runtime",
        "internal.runtime, store internal.runtime",
        "message, . message store",
        "testkit, . store testkit",
        "cache, . store cache",
        "redis, . store redis",
        "jdbc, . store jdbc jdbc.internal jdbc.internal.connection",
        "jdbc.internal.connection, . store jdbc.internal jdbc.internal.connection",
        "upsert, . upsert jdbc.internal jdbc.internal.connection",
        "json, . json",
        "servlet, . servlet",
        "micrometer, . micrometer",
        "messaging, . store message messaging",
        "spring.internal, spring.internal",
        "spring.internal.json, . json servlet spring.internal spring.internal.json",
        "spring.internal.aop, . store spring spring.internal spring.internal.aop spring.internal.json spring.internal.names spring.internal.transaction",
        "spring.internal.messaging, . spring spring.internal spring.internal.aop spring.internal.messaging",
        "spring.internal.web, . store json servlet spring.internal spring.internal.aop spring.internal.json spring.internal.transaction spring.internal.web",
        "spring.internal.names, . store spring.internal spring.internal.names spring.internal.transaction",
        "spring.internal.actuate, . store micrometer spring.internal.actuate",
        "spring.internal.transaction, . store spring.internal spring.internal.transaction"
    })
    void everyArrowPointsAtCore(String name, String allowed) {
        Set<String> usable = Stream.of(allowed.split(" ", -1))
                .map(ArchitectureTest::packageOf)
                .collect(Collectors.toSet());

        classes()
                .that()
                .resideInAPackage(packageOf(name))
                .should()
                .onlyDependOnClassesThat(com.tngtech.archunit.base.DescribedPredicate.describe(
                        "are in " + usable + " or not ours",
                        type -> !type.getPackageName().startsWith(ROOT) || usable.contains(type.getPackageName())))
                .check(PUBLISHED);
    }

    @Test
    void coreNeedsOnlyTheJdk() {
        classes()
                .that()
                .resideInAnyPackage(ROOT, ROOT + ".store", ROOT + ".message", ROOT + ".internal..")
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage("java..", ROOT + "..", "org.jspecify..")
                .check(PUBLISHED);
    }

    @Test
    void coreExportsAtMostFortyTypes() {
        assertThat(exported().filter(type -> type.getPackageName().matches("dev.onceguard(.store|.message)?")))
                .hasSizeBetween(30, 40);
    }

    @Test
    void theReferenceHasEveryPublicType() throws IOException {
        String reference = Files.readString(Path.of(System.getProperty("onceguard.root"), "docs", "reference.md"));

        assertThat(exported().map(JavaClass::getSimpleName))
                .contains("Idempotent")
                .filteredOn(name -> !reference.contains("`" + name + "`"))
                .isEmpty();
    }

    private static Stream<JavaClass> exported() {
        return PUBLISHED.stream()
                .filter(type -> type.isTopLevelClass()
                        && type.getModifiers().contains(JavaModifier.PUBLIC)
                        && !type.getPackageName().contains(".internal"));
    }

    private static String packageOf(String name) {
        return name.equals(".") ? ROOT : ROOT + "." + name;
    }
}
