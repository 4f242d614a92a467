import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.List;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;

/** The benchmark's cube in Kafka Streams, without the distinct count. */
class Cube {
    @JsonIgnoreProperties(ignoreUnknown = true)
    public static class View {
        public String timestamp, site, url, category, author, device, country, referrer;
        public double engagedSeconds, revenue, scrollDepth;
    }

    record Totals(double views, double engaged, double revenue, double scroll) {
        Totals plus(Totals other) {
            return new Totals(views + other.views, engaged + other.engaged, revenue + other.revenue, Math.max(scroll, other.scroll));
        }

        byte[] encode() {
            return ByteBuffer.allocate(32).putDouble(views).putDouble(engaged).putDouble(revenue).putDouble(scroll).array();
        }

        static Totals decode(byte[] bytes) {
            ByteBuffer in = ByteBuffer.wrap(bytes);
            return new Totals(in.getDouble(), in.getDouble(), in.getDouble(), in.getDouble());
        }
    }

    static final ObjectReader JSON = new ObjectMapper().readerFor(View.class);
    static final Serde<Totals> TOTALS = Serdes.serdeFrom(
        (topic, totals) -> totals == null ? null : totals.encode(),
        (topic, bytes) -> bytes == null ? null : Totals.decode(bytes));

    static List<KeyValue<String, Totals>> slices(byte[] key, byte[] event) {
        View view;
        try {
            view = JSON.readValue(event);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        String prefix = view.site + "|" + Instant.parse(view.timestamp).getEpochSecond() / 3600 * 3600 + "|";
        Totals one = new Totals(1, view.engagedSeconds, view.revenue, view.scrollDepth);
        return List.of(
            KeyValue.pair(prefix + "categories|" + view.category + "|" + view.device, one),
            KeyValue.pair(prefix + "authors|" + view.author + "|" + view.device, one),
            KeyValue.pair(prefix + "sources|" + view.country + "|" + view.referrer, one),
            KeyValue.pair(prefix + "pages|" + view.url + "|", one));
    }

    static Topology topology(String input, String output) {
        StreamsBuilder builder = new StreamsBuilder();
        builder.stream(input, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
            .flatMap(Cube::slices)
            .groupByKey(Grouped.with("slices", Serdes.String(), TOTALS))
            .reduce(Totals::plus, Materialized.as("slices"))
            .toStream()
            .to(output, Produced.with(Serdes.String(), TOTALS));
        return builder.build();
    }
}
