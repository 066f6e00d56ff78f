package ondevice.demo;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import com.android.dex.ClassData;
import com.android.dex.ClassDef;
import com.android.dex.Dex;
import com.android.dex.FieldId;
import com.android.dex.MethodId;
import com.android.dex.TypeList;
import com.android.dx.command.dexer.Main;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.zip.GZIPInputStream;
import javax.tools.ToolProvider;
import org.codehaus.mojo.animal_sniffer.Clazz;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Links a dex as Android 7 would: against itself and the public API of that version. */
public final class DexTest {
  private static final String API =
      "build/jars/test/net.sf.androidscents.signature.android-api-level-24.signature";

  @Rule public final TemporaryFolder folder = new TemporaryFolder();
  private final Map<String, Clazz> classes = new HashMap<>();
  private Dex dex;

  @Test
  public void theApkRefersToNothingThatIsMissing() throws Exception {
    assertEquals(Set.of(), problems(new File("build/tests/app/demo.apk")));
    for (String byName : List.of("ondevice/demo/MainActivity", "ondevice/android/EngineModel")) {
      assertTrue(byName, classes.containsKey(byName));
    }
  }

  @Test
  public void theWholeLibraryLacksOnlyOnnxruntime() throws Exception {
    String tflite = "build/tflite/%s/classes.jar";
    Set<String> problems =
        problems(
            dexed(
                "build/library/classes.jar", tflite.formatted("api"), tflite.formatted("runtime")));
    assertTrue(problems.removeIf(problem -> problem.startsWith("ai/onnxruntime/")));
    assertEquals(Set.of(), problems);
  }

  @Test
  public void lambdasAndNewerMethodsAreFound() throws Exception {
    Path source = folder.getRoot().toPath().resolve("Late.java");
    Files.writeString(source, "class Late { Runnable r = () -> String.join(\"\", \"\"); }");
    ToolProvider.getSystemJavaCompiler().run(null, null, null, "--release", "8", source.toString());
    Set<String> problems = problems(dexed(folder.getRoot().getPath()));
    assertTrue(problems.toString(), problems.contains("invoke-custom"));
    assertTrue(problems.stream().anyMatch(problem -> problem.startsWith("java/lang/String.join(")));
  }

  private File dexed(String... inputs) throws IOException {
    Main.Arguments arguments = new Main.Arguments();
    arguments.fileNames = inputs;
    arguments.outName = new File(folder.getRoot(), "classes.dex").getPath();
    arguments.minSdkVersion = 26;
    arguments.makeOptionsObjects();
    assertEquals(0, Main.run(arguments));
    return new File(arguments.outName);
  }

  private Set<String> problems(File file) throws IOException, ClassNotFoundException {
    try (ObjectInputStream in =
        new ObjectInputStream(new GZIPInputStream(new FileInputStream(API)))) {
      for (Clazz type; (type = (Clazz) in.readObject()) != null; ) {
        classes.put(type.getName(), type);
      }
    }
    dex = new Dex(file);
    for (ClassDef definition : dex.classDefs()) {
      define(definition);
    }

    Set<String> problems = new TreeSet<>();
    if (dex.getTableOfContents().callSiteIds.size > 0) {
      problems.add("invoke-custom");
    }
    for (int type = 0; type < dex.typeNames().size(); type++) {
      // The compiler's own annotations are no classes, and Android passes over absent ones.
      boolean exempt = name(type).matches("[A-Z]|dalvik/annotation/.*|org/jspecify/.*");
      if (!exempt && !classes.containsKey(name(type))) {
        problems.add(name(type));
      }
    }
    for (MethodId method : dex.methodIds()) {
      require(method.getDeclaringClassIndex(), signature(method), problems);
    }
    for (FieldId field : dex.fieldIds()) {
      require(field.getDeclaringClassIndex(), signature(field), problems);
    }
    return problems;
  }

  private void define(ClassDef definition) {
    Set<String> members = new HashSet<>();
    if (definition.getClassDataOffset() != 0) {
      ClassData data = dex.readClassData(definition);
      for (ClassData.Method method : data.allMethods()) {
        members.add(signature(dex.methodIds().get(method.getMethodIndex())));
      }
      for (ClassData.Field field : data.allFields()) {
        members.add(signature(dex.fieldIds().get(field.getFieldIndex())));
      }
    }
    String[] interfaces = new String[definition.getInterfaces().length];
    Arrays.setAll(interfaces, i -> name(definition.getInterfaces()[i]));
    String name = name(definition.getTypeIndex());
    classes.put(name, new Clazz(name, members, name(definition.getSupertypeIndex()), interfaces));
  }

  private void require(int type, String member, Set<String> problems) {
    String owner = dex.typeNames().get(type).startsWith("[") ? "java/lang/Object" : name(type);
    if (!has(owner, member)) {
      problems.add(owner + "." + member);
    }
  }

  private boolean has(String name, String member) {
    Clazz type = classes.get(name);
    if (type == null) {
      return false;
    }
    List<String> parents = new ArrayList<>();
    if (!member.startsWith("<init>")) {
      parents.add(type.getSuperClass());
      parents.addAll(Arrays.asList(type.getSuperInterfaces()));
    }
    return type.getSignatures().contains(member)
        || parents.stream().anyMatch(parent -> has(parent, member));
  }

  /** A class's name, or that of an array's items. */
  private String name(int type) {
    return dex.typeNames().get(type).replaceAll("^\\[*L?|;$", "");
  }

  private String signature(MethodId method) {
    var prototype = dex.protoIds().get(method.getProtoIndex());
    TypeList parameters = dex.readTypeList(prototype.getParametersOffset());
    StringBuilder text = new StringBuilder(dex.strings().get(method.getNameIndex())).append('(');
    for (short type : parameters.getTypes()) {
      text.append(dex.typeNames().get(type));
    }
    return text + ")" + dex.typeNames().get(prototype.getReturnTypeIndex());
  }

  private String signature(FieldId field) {
    String type = dex.typeNames().get(field.getTypeIndex());
    return dex.strings().get(field.getNameIndex()) + "#" + type;
  }
}
