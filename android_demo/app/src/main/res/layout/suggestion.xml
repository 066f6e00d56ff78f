<?xml version="1.0" encoding="utf-8"?>
<HorizontalScrollView xmlns:android="http://schemas.android.com/apk/res/android"
    android:layout_width="match_parent"
    android:layout_height="wrap_content"
    android:scrollbars="none">

  <LinearLayout
      android:id="@+id/choices"
      android:layout_width="wrap_content"
      android:layout_height="wrap_content">

    <TextView
        android:id="@+id/typed"
        android:layout_width="wrap_content"
        android:layout_height="wrap_content"
        android:minWidth="80dp" />
  </LinearLayout>
</HorizontalScrollView>
