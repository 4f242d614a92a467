import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.SessionWindows;
import org.apache.kafka.streams.kstream.Suppressed;
import org.apache.kafka.streams.kstream.Windowed;

/** The benchmark's sessions in Kafka Streams. The fragments come keyed by session, so nothing is repartitioned. */
class Sessions {
    @JsonIgnoreProperties(ignoreUnknown = true)
    public static class Fragment {
        public String timestamp, site, url, category, author, device, visitor;
        public double engagedSeconds, revenue, scrollDepth;
    }

    public record Emitted(String key, String tenant, String timestamp, String end, long fragments,
        String url, String category, String author, String device, String visitor, double engagedSeconds, double revenue, double scrollDepth) {}

    /** Firsts are the texts of the earliest fragment, joined, so that the store's serde copies them whole. */
    record Session(long start, long fragments, double engaged, double revenue, double scroll, byte[] firsts) {
        static Session parse(byte[] event) {
            try {
                Fragment f = FRAGMENT.readValue(event);
                byte[] firsts = String.join("\t", f.site, f.url, f.category, f.author, f.device, f.visitor).getBytes(StandardCharsets.UTF_8);
                return new Session(Instant.parse(f.timestamp).toEpochMilli(), 1, f.engagedSeconds, f.revenue, f.scrollDepth, firsts);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        Session plus(Session other) {
            return new Session(Math.min(start, other.start), fragments + other.fragments, engaged + other.engaged, revenue + other.revenue,
                Math.max(scroll, other.scroll), start <= other.start ? firsts : other.firsts);
        }

        byte[] encode() {
            return ByteBuffer.allocate(40 + firsts.length)
                .putLong(start).putLong(fragments).putDouble(engaged).putDouble(revenue).putDouble(scroll).put(firsts).array();
        }

        static Session decode(byte[] bytes) {
            ByteBuffer in = ByteBuffer.wrap(bytes);
            return new Session(in.getLong(), in.getLong(), in.getDouble(), in.getDouble(), in.getDouble(), Arrays.copyOfRange(bytes, 40, bytes.length));
        }

        byte[] toJSON(Windowed<String> of) {
            String[] texts = new String(firsts, StandardCharsets.UTF_8).split("\t");
            try {
                return JSON.writeValueAsBytes(new Emitted(of.key(), texts[0], of.window().startTime().toString(), of.window().endTime().toString(),
                    fragments, texts[1], texts[2], texts[3], texts[4], texts[5], engaged, revenue, scroll));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    static final ObjectMapper JSON = new ObjectMapper();
    static final ObjectReader FRAGMENT = JSON.readerFor(Fragment.class);
    static final Serde<Session> PARSED = Serdes.serdeFrom((topic, session) -> null, (topic, event) -> Session.parse(event));
    static final Serde<Session> STORED = Serdes.serdeFrom(
        (topic, session) -> session == null ? null : session.encode(),
        (topic, bytes) -> bytes == null ? null : Session.decode(bytes));

    static Topology topology(String input, String output) {
        StreamsBuilder builder = new StreamsBuilder();
        builder.stream(input, Consumed.with(Serdes.String(), PARSED).withTimestampExtractor((record, time) -> ((Session) record.value()).start()))
            .groupByKey(Grouped.with(Serdes.String(), STORED))
            .windowedBy(SessionWindows.ofInactivityGapAndGrace(Duration.ofMinutes(4), Duration.ofMinutes(1)))
            .reduce(Session::plus, Materialized.as("sessions"))
            .suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()).withName("final"))
            .toStream()
            .map((window, session) -> KeyValue.pair(window.key(), session.toJSON(window)))
            .to(output, Produced.with(Serdes.String(), Serdes.ByteArray()));
        return builder.build();
    }
}
