/**
 * Runs the files that ondevice exports. Start at {@link ondevice.android.Classifier} or {@link
 * ondevice.android.Corrector}. Nothing here takes null, and only a slot's value may be null.
 */
@NullMarked
package ondevice.android;

import org.jspecify.annotations.NullMarked;
