import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.ClassNode;

/** Writes a jar of what a program can name in a folder of classes, without code. Equal classes give equal bytes. */
public class Signatures {

    private static final Map<String, ClassNode> ALL = new HashMap<>();
    private static final Map<String, ClassNode> KEPT = new TreeMap<>();

    public static void main(String[] arguments) throws IOException {
        try (Stream<Path> files = Files.walk(Path.of(arguments[0]))) {
            for (Path file : files.filter(each -> each.toString().endsWith(".class")).toList()) {
                ClassNode type = new ClassNode();
                new ClassReader(Files.readAllBytes(file)).accept(type, ClassReader.SKIP_CODE | ClassReader.SKIP_DEBUG);
                ALL.put(type.name, type);
            }
        }
        ALL.values().stream().filter(Signatures::isApi).forEach(type -> keepWithSupertypes(type.name));

        Path jar = Path.of(arguments[1]);
        Files.createDirectories(jar.getParent());
        try (ZipOutputStream out = new ZipOutputStream(Files.newOutputStream(jar))) {
            for (ClassNode type : KEPT.values()) {
                ZipEntry entry = new ZipEntry(type.name + ".class");
                entry.setTimeLocal(LocalDateTime.of(2000, 1, 1, 0, 0));
                out.putNextEntry(entry);
                out.write(withoutHiddenMembers(type));
            }
        }
    }

    private static boolean isApi(ClassNode type) {
        int nested = type.name.lastIndexOf('$');
        return isVisible(type.access)
                && !type.name.contains("/internal/")
                && (nested < 0 || isApi(ALL.get(type.name.substring(0, nested))));
    }

    private static boolean isVisible(int access) {
        return (access & (Opcodes.ACC_PUBLIC | Opcodes.ACC_PROTECTED)) != 0;
    }

    /** A hidden supertype can declare public members. */
    private static void keepWithSupertypes(String name) {
        ClassNode type = ALL.get(name);
        if (type != null && KEPT.put(name, type) == null) {
            keepWithSupertypes(type.superName);
            type.interfaces.forEach(Signatures::keepWithSupertypes);
        }
    }

    private static byte[] withoutHiddenMembers(ClassNode type) {
        type.fields.removeIf(field -> !isVisible(field.access));
        type.methods.removeIf(method -> !isVisible(method.access));
        ClassWriter writer = new ClassWriter(0);
        type.accept(writer);
        return writer.toByteArray();
    }
}
