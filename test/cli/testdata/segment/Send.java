import com.segment.analytics.Analytics;
import com.segment.analytics.Callback;
import com.segment.analytics.messages.*;
import java.time.Instant;
import java.util.Date;
import java.util.Map;
import java.util.concurrent.CountDownLatch;

/** Sends the calls that segment_test.go expects, to the server that the argument names. */
class Send {
  public static void main(String[] args) throws InterruptedException {
    var undelivered = new CountDownLatch(305);
    var analytics = Analytics.builder("app").endpoint(args[0]).callback(new Callback() {
      public void success(Message message) {
        undelivered.countDown();
      }

      public void failure(Message message, Throwable cause) {
        cause.printStackTrace();
        System.exit(1);
      }
    }).build();
    var then = Date.from(Instant.parse("2024-03-09T10:00:00.250Z"));

    analytics.enqueue(IdentifyMessage.builder().userId("ann").traits(Map.of("name", "\u00c5sa \u6771\u4eac")));
    analytics.enqueue(PageMessage.builder("Home").userId("ann"));
    analytics.enqueue(ScreenMessage.builder("Cart").userId("ann"));
    analytics.enqueue(GroupMessage.builder("acme").userId("ann"));
    analytics.enqueue(AliasMessage.builder("a1").userId("ann"));
    for (int order = 1; order <= 300; order++) {
      analytics.enqueue(TrackMessage.builder("Order Completed").userId("u" + order % 7).properties(Map.of("revenue", order + 0.25)).timestamp(then));
    }
    analytics.flush();
    undelivered.await();
    System.exit(0);
  }
}
