package ondevice.android;

import java.util.Collections;
import java.util.List;

/** A text's top class, sure or not, with its slots. It does not change, and outlives its model. */
public final class Parse extends Prediction {
  private final List<Slot> slots;

  Parse(Prediction prediction, List<Slot> slots) {
    super(prediction);
    this.slots = Collections.unmodifiableList(slots);
  }

  /** In the text's order. */
  public List<Slot> getSlots() {
    return slots;
  }

  @Override
  public String toString() {
    return super.toString() + " " + slots;
  }
}
