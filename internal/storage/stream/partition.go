package stream

// PartitionOf picks a key's partition as Kafka's default partitioner does, so that an event goes to the same
// partition whether it comes over HTTP or from a Kafka producer.
func PartitionOf(key []byte, partitions int) int32 {
	return int32((murmur2(key) & 0x7fffffff) % uint32(partitions))
}

// murmur2 is MurmurHash2 with Kafka's seed.
func murmur2(data []byte) uint32 {
	const seed, multiplier = 0x9747b28c, 0x5bd1e995
	hash := seed ^ uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		word := (uint32(data[0]) | uint32(data[1])<<8 | uint32(data[2])<<16 | uint32(data[3])<<24) * multiplier
		hash = hash*multiplier ^ (word^word>>24)*multiplier
	}
	if len(data) > 0 {
		for i, b := range data {
			hash ^= uint32(b) << (8 * i)
		}
		hash *= multiplier
	}
	hash = (hash ^ hash>>13) * multiplier
	return hash ^ hash>>15
}
