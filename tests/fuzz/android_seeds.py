"""Small apps, rules, libraries and profiles."""
import re
import struct
import zlib

from support.android import assemble, assemble_folder, class_text, compiled_apk, entries_of, method_text
from support.product import TESTS, cached, run
from support.random_dex import random_program
from support.shaking import DEBUG_MARKER, create, interface, plain_class

MANIFEST = """<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="sample.app">
  <uses-sdk android:minSdkVersion="26"/>
  <application android:name="sample.Main" android:label="@string/name">
    <activity android:name=".Other">
      <meta-data android:name="k" android:value="sample.BuildConfig"/></activity>
  </application></manifest>"""
RESOURCES = (
    ("layout/main.xml", """<LinearLayout xmlns:android="http://schemas.android.com/apk/res/android">
       <sample.Main android:onClick="main"/><view class="sample.BuildConfig"/>é</LinearLayout>"""),
    ("values/strings.xml", """<resources><string name="name">sample.Main</string>
       <string-array name="all"><item>sample.BuildConfig</item></string-array></resources>"""))

KEEP_ENTRY_POINTS = b"""-keep class **Main { public static *** main(...); }
-keep class golden.* { public *; }
-keepattributes *Annotation*,Signature,InnerClasses,EnclosingMethod,LineNumberTable
-dontwarn
"""
RULES = [KEEP_ENTRY_POINTS, b"""# Every kind of rule.
-keep public class sample.Main { *; }
-if class **.Ma?n -keep,allowobfuscation,includedescriptorclasses class <1>.Build*
-keepclassmembers @a.B public !final class !a.*,** extends java.lang.Object { <init>(%, int[]); <fields>; }
-keepclasseswithmembernames class * { native <methods>; }
-keep enum * implements @a.** a.I { public static ** valueOf(java.lang.String); }
-assumenosideeffects class android.util.Log { static int d(...); static boolean is*() return false; }
-assumevalues class android.os.Build$VERSION { int SDK_INT return 21..99; }
-checkdiscard class a.Gone
-whyareyoukeeping class sample.BuildConfig
-maximumremovedandroidloglevel 4
-printusage 'a b.txt' -printseeds -printconfiguration "c.txt"
-dontobfuscate -dontnote a.** -optimizations !code/*,field/* -keepparameternames
"""]
MAPPING = b"""# compiler: R8
# {"id":"com.android.tools.r8.mapping","version":"2.2"}
original.Main -> sample.Main:
# {"id":"sourceFile","fileName":"Start.java"}
    int[] counts -> a
    1:4:void main(java.lang.String[]):10:13 -> main
    5:5:boolean other.Inlined.check(int,original.Main):7 -> main
original.Flags -> sample.BuildConfig:
    boolean verbose -> DEBUG
"""
LIBRARY_SOURCE = """package lib;
public abstract class Base<T> extends Thread implements Runnable, Comparable<T> {
    public static final long WIDE = 1L << 40; protected static final String NAME = "\\u0000é";
    double share = 0.5;
    @Deprecated public abstract int[] sizes(T of, float... weights) throws Exception;
    public void run() { Runnable later = () -> System.out.println(NAME + share); later.run(); }
    public interface Inner { default void call() {} }
}"""


def dex_fixtures(hiddenapi=True):
    text = (TESTS / "golden/dex/Everything.smali").read_text()
    everything = assemble(text if hiddenapi else re.sub(r" (\w+list[\w-]*|[\w-]+-api)(?= )", "", text),
                          api=29)
    return [assemble_folder(TESTS / "sample"), everything, assemble(*random_program(seed=3, count=5), api=19)]


def debug_build():
    """With padding, an unused interface, and a class without objects."""
    main = method_text("main()V", f"{create('C')} | instance-of v1, v0, LAbsent; | if-eqz v1, :end | nop"
                       " | const/4 v2, 1 | :end | invoke-static {v1, v1}, LC0;->m1(II)I | return-void")
    return assemble(DEBUG_MARKER, class_text("La/Main;", main), plain_class("C", implements=["LI;"]),
                    interface("I", implements=["Ljava/lang/Cloneable;"]), plain_class("Absent"),
                    *random_program(seed=4, count=2))


def sample():
    return dex_fixtures()[0].read_bytes()


def platform():
    """A library, as dex."""
    members = [method_text("<init>()V", "return-void", 1, "public constructor"),
               method_text("hashCode()I", "const/4 v0, 0 | return v0", 2, "public")]
    return assemble("\n".join([".class public Ljava/lang/Object;", *members]),
                    class_text("Ljava/lang/String;")).read_bytes()


def heir():
    """A program that extends the class of class_files()."""
    return assemble(class_text("Lsample/Main;",
                               method_text("main()V", "new-instance v0, Lsample/Main; | return-void"),
                               method_text("run()V", "return-void", 1, "public"),
                               extends="Llib/Base;")).read_bytes()


def class_files():
    def build(folder):
        (folder / "Base.java").write_text(LIBRARY_SOURCE)
        run("javac", "-encoding", "UTF-8", "-g", "-d", folder, folder / "Base.java")

    return [path.read_bytes() for path in sorted(cached(("javac", LIBRARY_SOURCE), build).rglob("*.class"))]


def apk():
    """The entries of an APK, named as the engine's harness packs them."""
    entries = entries_of(compiled_apk(MANIFEST, RESOURCES)) | {"classes.dex": sample()}
    return {f"app.apk!{name}": data for name, data in entries.items()}


def bundle():
    def build(folder):
        run("aapt2", "convert", "--output-format", "proto", "-o", folder / "proto.apk",
            compiled_apk(MANIFEST, RESOURCES))

    entries = entries_of(cached(("proto", MANIFEST, RESOURCES), build) / "proto.apk")
    entries["manifest/AndroidManifest.xml"] = entries.pop("AndroidManifest.xml")
    entries["dex/classes.dex"] = sample()
    return {"app.aab!BundleConfig.pb": b"",
            **{f"app.aab!base/{name}": data for name, data in entries.items()}}


def profile():
    """In format 010, but with its body not yet deflated: the harness does that."""
    dex = sample()
    methods = struct.unpack_from("<I", dex, 0x58)[0]
    hot = struct.pack("<HH HH HB BBH", 1, 0, 2, 1, 5, 1, 0, 1, 3)
    header = struct.pack("<HHIII", len("classes.dex"), 3, len(hot), zlib.crc32(dex), methods) + b"classes.dex"
    return b"pro\x00010\x00\x01" + header + hot + struct.pack("<3H", 1, 3,
                                                              4) + b"\x5a" * ((2 * methods + 7) // 8)
