plugins { id("com.android.application") }

fun setting(name: String) = providers.gradleProperty(name).get()

val models = rootProject.file("build/models")
check(models.isDirectory) { "The models are missing. Run `make studio` in android_demo first." }

android {
    namespace = "ondevice.demo"
    compileSdk = setting("TARGET_SDK").toInt()
    defaultConfig {
        minSdk = setting("MIN_SDK").toInt()
        targetSdk = setting("TARGET_SDK").toInt()
        versionCode = 1
        versionName = "1.0"
        ndk { abiFilters += setting("ABIS").split(" ") }
    }
    sourceSets["main"].assets.srcDir(models)
    buildTypes {
        release {
            isMinifyEnabled = true
            proguardFiles(getDefaultProguardFile("proguard-android-optimize.txt"))
        }
    }
}

dependencies {
    implementation(project(":library"))
    if (models.resolve("runtime.txt").readText() == "tflite") {
        implementation(project(":ops"))
        implementation(setting("LITERT"))
    }
}
