import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;

/**
 * The benchmark's cube in Kafka Streams, without the distinct count. Its arguments are the broker and a state folder.
 * A line "APPLICATION INPUT OUTPUT" starts a run and the next line ends it, so that all runs share one warm JVM.
 */
public class Cube {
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

    static Properties settings(String broker, String stateFolder, String application) {
        Properties settings = new Properties();
        settings.put("bootstrap.servers", broker);
        settings.put("state.dir", stateFolder);
        settings.put("application.id", application);
        settings.put("processing.guarantee", "exactly_once_v2");
        settings.put("num.stream.threads", 2);
        settings.put("commit.interval.ms", 5000);
        settings.put("statestore.cache.max.bytes", 256L << 20);
        settings.put("producer.transaction.timeout.ms", 60_000);
        settings.put("producer.batch.size", 128 << 10);
        settings.put("producer.compression.type", "lz4");
        return settings;
    }

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            String[] run = line.split(" ");
            try (KafkaStreams streams = new KafkaStreams(topology(run[1], run[2]), settings(args[0], args[1], run[0]))) {
                CountDownLatch running = new CountDownLatch(1);
                streams.setStateListener((state, before) -> {
                    if (state == KafkaStreams.State.RUNNING) {
                        running.countDown();
                    } else if (state == KafkaStreams.State.ERROR) {
                        Runtime.getRuntime().halt(1);
                    }
                });
                streams.start();
                running.await();
                System.out.println("running");
                in.readLine();
            }
            System.out.println("stopped");
        }
    }
}
