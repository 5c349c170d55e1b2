"""librdkafka's mock cluster, on loopback in this process, and a producer for it."""
import ctypes
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from typing import Any, Optional

PRODUCER = 0
COPY_VALUE = 2
FLUSH_MS = 60_000


class Kafka:
    """Each partition keeps only its last 5 MB."""

    def __init__(self, brokers: int = 1) -> None:
        self._library = ctypes.CDLL("librdkafka.so.1")
        conf = self._pointer("conf_new")
        for name, value in {"test.mock.num.brokers": str(brokers), "log_level": "0",
                            "enable.idempotence": "true"}.items():
            assert self._library.rd_kafka_conf_set(conf, name.encode(), value.encode(), None, c_size_t(0)) == 0
        self._producer = self._pointer("new", PRODUCER, conf, None, c_size_t(0))
        self._cluster = self._pointer("handle_mock_cluster", self._producer)
        self._topics: dict[str, c_void_p] = {}
        self.brokers = ctypes.string_at(self._pointer("mock_cluster_bootstraps", self._cluster)).decode()

    def _pointer(self, name: str, *arguments: Any) -> c_void_p:
        function = getattr(self._library, f"rd_kafka_{name}")
        function.restype = c_void_p
        return c_void_p(function(*arguments))

    def create(self, topic: str, partitions: int) -> None:
        assert self._library.rd_kafka_mock_topic_create(self._cluster, topic.encode(), partitions, 1) == 0
        self._topics[topic] = self._pointer("topic_new", self._producer, topic.encode(), None)

    def has(self, topic: str) -> bool:
        return topic in self._topics

    def produce(self, topic: str, partition: int, value: Optional[bytes], key: Optional[bytes] = None) -> None:
        assert self._library.rd_kafka_produce(self._topics[topic], c_int(partition), COPY_VALUE, c_char_p(value),
                                              c_size_t(len(value or b"")), c_char_p(key), c_size_t(len(key or b"")),
                                              None) == 0

    def flush(self) -> None:
        assert self._library.rd_kafka_flush(self._producer, FLUSH_MS) == 0

    def close(self) -> None:
        for topic in self._topics.values():
            self._library.rd_kafka_topic_destroy(topic)
        self._library.rd_kafka_destroy(self._producer)
