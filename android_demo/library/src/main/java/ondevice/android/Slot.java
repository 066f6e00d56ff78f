package ondevice.android;

import org.jspecify.annotations.Nullable;

/**
 * A slot that was found in a text. {@code start} and {@code end} index the very string that was
 * given to {@link Classifier#parse}.
 */
public final class Slot {
  private final String name;
  private final String text;
  private final int start;
  private final int end;
  private final float score;
  private final String value;

  Slot(String name, String parsed, int start, int end, float score, String value) {
    this.name = name;
    text = parsed.substring(start, end);
    this.start = start;
    this.end = end;
    this.score = score;
    this.value = value;
  }

  /** One of {@link Classifier#getSlotNames}. */
  public String getName() {
    return name;
  }

  /** Its words, as they were typed. */
  public String getText() {
    return text;
  }

  public int getStart() {
    return start;
  }

  /** Exclusive. */
  public int getEnd() {
    return end;
  }

  /** Over 0.5, and higher where its name, start and end are likelier to be right. */
  public float getScore() {
    return score;
  }

  /** The listed value that it means, or null if it means none. */
  public @Nullable String getValue() {
    return value;
  }

  @Override
  public String toString() {
    return "[" + text + "](" + name + (value == null ? "" : ":" + value) + ")";
  }
}
