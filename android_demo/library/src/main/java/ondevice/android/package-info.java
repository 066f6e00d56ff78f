/**
 * Runs the files that ondevice exports. Start at {@link ondevice.android.Classifier} or {@link
 * ondevice.android.Corrector}. Nothing here takes or returns null.
 */
@NullMarked
package ondevice.android;

import org.jspecify.annotations.NullMarked;
