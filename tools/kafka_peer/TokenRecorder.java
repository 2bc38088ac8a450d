import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.internals.secured.BasicOAuthBearerToken;

/** Makes a broker accept any OAUTHBEARER token, and leave it in the file "token" for a test. */
public final class TokenRecorder implements AuthenticateCallbackHandler {
  @Override
  public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> jaas) {}

  @Override
  public void handle(Callback[] callbacks) throws IOException {
    for (Callback callback : callbacks) {
      if (callback instanceof OAuthBearerValidatorCallback check) {
        Files.writeString(Path.of("token"), check.tokenValue());
        long now = System.currentTimeMillis();
        check.token(new BasicOAuthBearerToken(check.tokenValue(), Set.of(), now + 900_000, "any", now));
      }
    }
  }

  @Override
  public void close() {}
}
