package stream

import (
	"math/rand/v2"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestPartitionOfAgreesWithKafka(t *testing.T) {
	kafka, random := kgo.StickyKeyPartitioner(nil).ForTopic("events"), rand.NewChaCha8([32]byte{})
	for i := range 5000 {
		key, partitions := make([]byte, i%41), 1+i%67
		_, _ = random.Read(key)
		if got, want := PartitionOf(key, partitions), kafka.Partition(&kgo.Record{Key: key}, partitions); int(got) != want {
			t.Fatalf("key %x in %d partitions: got %d, want %d", key, partitions, got, want)
		}
	}
}
