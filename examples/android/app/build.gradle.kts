plugins {
    id("com.android.application") version "8.7.3"
    id("org.jetbrains.kotlin.android") version "2.0.21"
}

android {
    namespace = "lite.example"
    compileSdk = 35
    defaultConfig {
        minSdk = 24
        targetSdk = 35
        versionCode = 1
    }
    compileOptions {
        sourceCompatibility = JavaVersion.VERSION_17
        targetCompatibility = JavaVersion.VERSION_17
    }
    kotlinOptions.jvmTarget = "17"
    // Only an uncompressed asset has a file descriptor.
    androidResources.noCompress += "lite"
}

dependencies {
    implementation(files("libs/lite.aar"))
    implementation("androidx.activity:activity:1.9.3")
    for (part in listOf("camera2", "lifecycle", "view")) {
        implementation("androidx.camera:camera-$part:1.4.2")
    }
}
