import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import org.apache.lucene.util.automaton.CharacterRunAutomaton;
import org.apache.lucene.util.automaton.RegExp;

/**
 * Asks Lucene about expressions, as Elasticsearch does by default.
 *
 * <p>Each line of input has an expression and some values, in hexadecimal UTF-8 with commas
 * between them. Each line of output is "refused", or a 0 or 1 for each value.
 */
public class Match {
  private static final int MAX_LENGTH = 1000;
  private static final int MAX_STATES = 10_000;

  public static void main(String[] arguments) throws IOException {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      System.out.println(answer(line.split(",", -1)));
    }
  }

  private static String answer(String[] fields) {
    String expression = decode(fields[0]);
    if (expression.length() > MAX_LENGTH) {
      return "refused";
    }
    CharacterRunAutomaton automaton;
    try {
      automaton = new CharacterRunAutomaton(new RegExp(expression, RegExp.ALL).toAutomaton(MAX_STATES), MAX_STATES);
    } catch (RuntimeException refusal) {
      return "refused";
    }
    StringBuilder matches = new StringBuilder();
    for (int i = 1; i < fields.length; i++) {
      matches.append(automaton.run(decode(fields[i])) ? '1' : '0');
    }
    return matches.toString();
  }

  private static String decode(String hex) {
    return new String(HexFormat.of().parseHex(hex), StandardCharsets.UTF_8);
  }
}
