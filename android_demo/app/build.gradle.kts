plugins { id("com.android.application") }

fun setting(name: String) = providers.gradleProperty(name).get()

val models = rootProject.file("build/models")

android {
    namespace = "ondevice.demo"
    compileSdk = setting("TARGET_SDK").toInt()
    defaultConfig {
        minSdk = setting("MIN_SDK").toInt()
        targetSdk = setting("TARGET_SDK").toInt()
        versionCode = 1
        versionName = "1.0"
        testInstrumentationRunner = "androidx.test.runner.AndroidJUnitRunner"
        ndk { abiFilters += setting("ABIS").split(" ") }
    }
    sourceSets["main"].assets.directories.add(models.path)
    sourceSets["androidTest"].java.directories.add("../build/tests/device")
    buildTypes {
        release {
            isMinifyEnabled = true
            proguardFiles(getDefaultProguardFile("proguard-android-optimize.txt"))
        }
    }
}

dependencies {
    if (models.resolve("runtime.txt").readText() == "tflite") {
        implementation(project(":ops"))
        implementation(setting("LITERT"))
    }
    androidTestImplementation(project(":ops"))
    androidTestImplementation(setting("LITERT"))
    androidTestImplementation("com.microsoft.onnxruntime:onnxruntime-android:1.22.0")
    androidTestImplementation("androidx.test:runner:1.6.2")
}
