package stream

import "fmt"

// CheckRecords refuses records that are too large or name a partition that the topic lacks. Every implementation
// calls it before it appends any of them.
func CheckRecords(topic string, partitions int, records []Record) error {
	for i := range records {
		record := &records[i]
		if size := len(record.Key) + len(record.Value); size > MaxRecordBytes {
			return fmt.Errorf("%w: it has %d bytes, and the limit is %d", ErrTooLarge, size, MaxRecordBytes)
		}
		if err := CheckPartition(topic, partitions, record.Partition); err != nil {
			return err
		}
	}
	return nil
}

// CheckPartition fails with ErrMissing unless a topic with so many partitions has the one given.
func CheckPartition(topic string, partitions int, partition int32) error {
	if partition < 0 || int(partition) >= partitions {
		return fmt.Errorf("partition %d of %s: %w", partition, topic, ErrMissing)
	}
	return nil
}
