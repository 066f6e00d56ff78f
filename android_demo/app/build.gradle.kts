plugins { id("com.android.application") }

val models = rootProject.file("build/assets")
check(models.isDirectory) { "The models are missing. Run `make studio` in android_demo first." }

android {
    namespace = "ondevice.demo"
    compileSdk = 35
    defaultConfig {
        minSdk = 24
        targetSdk = 35
        versionCode = 1
        versionName = "1.0"
        ndk { abiFilters += listOf("arm64-v8a", "x86_64") }
    }
    sourceSets["main"].assets.srcDir(models)
    androidResources { noCompress += "tflite" }
    buildTypes {
        release {
            isMinifyEnabled = true
            proguardFiles(getDefaultProguardFile("proguard-android-optimize.txt"))
        }
    }
}

dependencies {
    implementation(project(":library"))
    implementation(project(":ops"))
    implementation("com.google.ai.edge.litert:litert:1.4.0")
}
