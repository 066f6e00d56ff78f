<?xml version="1.0" encoding="utf-8"?>
<vector xmlns:android="http://schemas.android.com/apk/res/android"
    android:width="48dp"
    android:height="48dp"
    android:viewportWidth="48"
    android:viewportHeight="48">
  <path android:fillColor="#00796B" android:pathData="M0,0h48v48h-48z" />
  <path
      android:fillColor="#FFFFFF"
      android:pathData="M10,12h28v6h-28zM10,21h16v6h-16zM10,30h7v6h-7z" />
</vector>
