"""Produces orders with Confluent's serializers. For each line of input, "KIND FIRST COUNT", it prints one when they are stored."""
import functools
import json
import sys
import uuid
from datetime import date, datetime, time, timezone
from decimal import Decimal

from confluent_kafka import Producer
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient, record_subject_name_strategy
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer, decimal_to_protobuf
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, struct_pb2, timestamp_pb2, wrappers_pb2  # noqa: F401
from google.type import date_pb2  # noqa: F401

broker, url, topic, descriptors = sys.argv[1:]
producer, registry = Producer({"bootstrap.servers": broker}), SchemaRegistryClient({"url": url})
by_record = {"subject.name.strategy": record_subject_name_strategy}
context = SerializationContext(topic, MessageField.VALUE)
placed = datetime(2024, 3, 9, 15, 4, 5, 123456, timezone.utc)


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def logical(underlying, name, **more):
    return {"type": underlying, "logicalType": name, **more}


def avro(changed):
    registry.register_schema("customer", Schema(json.dumps(record("shop.Customer", country="string")), "AVRO"))
    schema = record(
        "shop.Order", order_id="long", placed_at=logical("long", "timestamp-micros"), total=logical("bytes", "decimal", precision=9, scale=2),
        format={"type": "enum", "name": "Format", "symbols": ["OTHER", "AVRO"]}, customer="shop.Customer", coupon=["null", "string"],
        due=logical("int", "date"), slot=logical("int", "time-millis"), local=logical("long", "local-timestamp-millis"),
        cart=logical("string", "uuid"), mark="bytes", weight="float", ratio="double", stock={"type": "map", "values": "int"})
    order = dict(
        placed_at=placed, total=Decimal("19.99"), format="AVRO", customer={"country": "SE"}, coupon="SPRING",
        due=date(2024, 3, 12), slot=time(9, 30), local=datetime(2024, 3, 9, 16, 4, 5, tzinfo=timezone.utc),
        cart=uuid.UUID(int=255), mark=b"\xff\x00", weight=0.1, ratio=float("nan"), stock={"a": -1})
    if changed:  # a field before all the others
        schema["fields"].insert(0, {"name": "channel", "type": "string", "default": "web"})
        order["channel"] = "app"
    schema = Schema(json.dumps(schema), "AVRO", [SchemaReference("shop.Customer", "customer", 1)])
    return AvroSerializer(registry, schema, conf=by_record), order


def without_json_names(messages):
    """protoc leaves them out of the descriptors in the code that it generates."""
    for message in messages:
        for field in message.field:
            field.ClearField("json_name")
        without_json_names(message.nested_type)


def protobuf():
    pool = descriptor_pool.Default()
    with open(descriptors, "rb") as files:
        for file in descriptor_pb2.FileDescriptorSet.FromString(files.read()).file:
            without_json_names(file.message_type)
            pool.AddSerializedFile(file.SerializeToString())
    message = message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Orders.Order"))
    order = message(
        placed_at=placed, total=decimal_to_protobuf(Decimal("-0.05"), 2), format="PROTOBUF", customer={"country": "DE"},
        due={"year": 2024, "month": 3, "day": 12}, rating={"value": 0}, extra={"tags": ["a", None, 1.5]}, stock={"b": 2, "a": 1}, invoice="")
    return ProtobufSerializer(message, registry, by_record), order


def json_schema():
    schema = {"title": "JSONOrder", "type": "object", "properties": {"order_id": {"type": "integer"}}}
    order = {"placed_at": placed.isoformat(), "total": 0.1, "format": "JSON", "customer": {"country": "FR"}}
    return JSONSerializer(json.dumps(schema), registry, conf=by_record), order


def raw(value):
    return lambda *_: value, {}


@functools.cache
def serializer_of(kind):
    return {
        "avro": lambda: avro(False), "changed": lambda: avro(True), "protobuf": protobuf, "json": json_schema,
        "tombstone": lambda: raw(None), "junk": lambda: raw(b"\x00\x00\x01\x00\x00junk"),
    }[kind]()


for line in sys.stdin:
    kind, first, count = line.split()
    serializer, order = serializer_of(kind)
    for n in range(int(first), int(first) + int(count)):
        if isinstance(order, dict):
            order["order_id"] = n
        else:
            order.order_id = n
        producer.produce(topic, serializer(order, context), key=uuid.uuid4().hex)  # so that repeats lie apart
    print("stored" if producer.flush(60) == 0 else "lost", flush=True)
