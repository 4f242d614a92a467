package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/widerow/widerow/internal/stream"
)

const retentionSetting = "retention.ms"

func (l *log) Ensure(ctx context.Context, topic stream.Topic) error {
	found, err := l.lookUp(ctx, topic.Name, 0)
	absent := errors.Is(err, stream.ErrMissing)
	switch {
	case absent && (topic.Foreign || l.config.External):
		return fmt.Errorf("%w; Widerow does not manage this topic, so create it in Kafka", err)
	case topic.Foreign, l.config.External, err != nil && !absent:
		return err
	}
	err = l.persist(ctx, topic.Name, func(ctx context.Context) error {
		if absent {
			return l.create(ctx, topic)
		}
		return errors.Join(l.grow(ctx, topic, len(found.leaders)), l.setRetention(ctx, topic))
	})
	if err != nil || len(found.leaders) >= int(topic.Partitions) {
		return err
	}
	// Brokers learn of new partitions a moment after the controller has answered.
	return l.persist(ctx, topic.Name, func(ctx context.Context) error {
		description, err := l.describe(ctx, topic.Name)
		if errors.Is(err, stream.ErrMissing) || err == nil && len(description.Partitions) < int(topic.Partitions) {
			return kerr.LeaderNotAvailable
		}
		return err
	})
}

func retentionMillis(topic stream.Topic) string {
	return strconv.FormatInt(cmp.Or(topic.Retention.Milliseconds(), -1), 10)
}

func (l *log) create(ctx context.Context, topic stream.Topic) error {
	response, err := kadm.NewClient(l.admin).CreateTopic(ctx, topic.Partitions, cmp.Or(l.config.ReplicationFactor, -1), map[string]*string{
		retentionSetting: new(retentionMillis(topic)),
		"cleanup.policy": new("delete"),
		// Retention and the window for repeats count from arrival, whatever time a producer claims.
		"message.timestamp.type": new("LogAppendTime"),
	}, topic.Name)
	if errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	return explained(err, response.ErrMessage)
}

func (l *log) grow(ctx context.Context, topic stream.Topic, partitions int) error {
	if partitions >= int(topic.Partitions) {
		return nil
	}
	responses, err := kadm.NewClient(l.admin).UpdatePartitions(ctx, int(topic.Partitions), topic.Name)
	// InvalidPartitions says that someone else has added them since we looked.
	if response := responses[topic.Name]; err == nil && !errors.Is(response.Err, kerr.InvalidPartitions) {
		return explained(response.Err, response.ErrMessage)
	}
	return err
}

func (l *log) setRetention(ctx context.Context, topic stream.Topic) error {
	admin, want := kadm.NewClient(l.admin), retentionMillis(topic)
	described, err := admin.DescribeTopicConfigs(ctx, topic.Name)
	if err != nil {
		return err
	}
	for _, resource := range described {
		for _, setting := range resource.Configs {
			if setting.Key == retentionSetting && setting.MaybeValue() == want {
				return nil
			}
		}
	}
	responses, err := admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: retentionSetting, Value: &want}}, topic.Name)
	for _, response := range responses {
		err = errors.Join(err, explained(response.Err, response.ErrMessage))
	}
	return err
}

func explained(err error, message string) error {
	if err == nil || message == "" {
		return err
	}
	return fmt.Errorf("%w %s", err, message)
}

func (l *log) Drop(ctx context.Context, topic string) error {
	if l.config.External {
		return nil
	}
	defer l.retire(topic)
	return l.persist(ctx, topic, func(ctx context.Context) error {
		response, err := kadm.NewClient(l.admin).DeleteTopic(ctx, topic)
		if err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return explained(err, response.ErrMessage)
		}
		switch _, err := l.ask(ctx, topic); {
		case errors.Is(err, stream.ErrMissing):
			return nil
		case err != nil:
			return err
		}
		return kerr.RequestTimedOut // The broker has not heard of the deletion yet.
	})
}
