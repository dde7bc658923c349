#include <gtest/gtest.h>

#include <random>

#include "base/error.hpp"
#include "replay/file.hpp"

namespace tutti::replay {
namespace {

using Numbers = std::vector<std::uint64_t>;

std::string written(const Numbers& numbers) {
  SequenceWriter writer;
  std::string bytes;
  for (const std::uint64_t number : numbers) {
    writer.put(number);
    if (writer.size() > 10) bytes += writer.take_bytes();
  }
  writer.flush();
  return bytes + writer.take_bytes();
}

Numbers read_back(std::string_view bytes) {
  Numbers numbers;
  for (SequenceReader reader(bytes); !reader.at_end();) numbers.push_back(reader.take());
  return numbers;
}

TEST(Sequences, KeepAnyMixOfLoops) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937_64 random(seed);
    Numbers numbers;
    for (int loop = 0; loop < 8; ++loop) {
      Numbers body(1 + random() % (seed % 2 == 0 ? 6 : 300));
      const std::uint64_t range = std::uint64_t{2} << random() % 62;
      for (std::uint64_t& number : body) number = random() % range;
      const std::size_t length = random() % 1200;
      for (std::size_t index = 0; index < length; ++index)
        numbers.push_back(body[index % body.size()]);
    }
    ASSERT_EQ(read_back(written(numbers)), numbers) << "seed " << seed;
  }
}

TEST(Sequences, FoldALoopWhoseNumbersEachComeTwice) {
  Numbers numbers;
  for (int index = 0; index < 100'000; ++index) numbers.push_back(index / 2 % 3);
  EXPECT_LT(written(numbers).size(), 24U);
}

Event random_event(std::mt19937_64& random) {
  const auto number = [&] { return static_cast<Count>(random() >> (24 + random() % 40)) - 3; };
  Event event{.verb = random() % 2 == 0 ? Verb::receive : Verb::graph_create,
              .form = static_cast<Form>(random() % 3)};
  for (Count* field :
       {&event.object, &event.request, &event.made, &event.flags, &event.peer, &event.tag,
        &event.bytes, &event.source, &event.source_tag, &event.count, &event.unit}) {
    if (random() % 2 == 0) *field = number();
  }
  for (auto* list : {&event.first, &event.second}) {
    for (auto run = random() % 3; run > 0; --run) list->insert(list->end(), random() % 5, number());
  }
  return event;
}

using Calls = std::vector<std::pair<Gap, Event>>;

/// Its pieces are small, and its writer forgets often. Matches come in the reverse of their order.
Stream random_stream(std::mt19937_64& random, Calls& calls) {
  StreamWriter writer(500);
  Stream stream;
  std::vector<Match> matches;
  for (Count messages = 0; calls.size() < 60;) {
    Event event = random_event(random);
    const Gap gap{static_cast<Count>(random() % 5000), static_cast<Count>(random() % 2 * 70)};
    for (auto times = 1 + random() % 20; times > 0; --times) {
      writer.put(gap, event);
      calls.emplace_back(gap, event);
      if (event.verb != Verb::receive) continue;
      if (messages % 3 == 0) {
        matches.push_back({messages, messages % 7 + nobody, messages});
        calls.back().second.source = matches.back().source;
        calls.back().second.source_tag = matches.back().tag;
      }
      ++messages;
    }
    if (writer.size() > 64) stream.append(writer.take_piece());
  }
  for (; !matches.empty(); matches.pop_back()) writer.put(matches.back());
  stream.append(writer.finish());
  return stream;
}

std::string file_of(std::span<const Stream> streams) {
  std::string bytes;
  write_trace(streams, true, [&](std::string_view part) { bytes += part; });
  return bytes;
}

Calls calls_in(const TraceView& trace, int rank) {
  Calls calls;
  StreamReader reader(trace.stream(rank));
  for (std::pair<Gap, Event> call; calls.size() < 1000 && reader.next(call.first, call.second);) {
    calls.push_back(call);
  }
  return calls;
}

TEST(Files, GiveEachRankItsCallsBack) {
  std::mt19937_64 random(1);
  std::vector<Calls> calls(50);
  std::vector<Stream> streams;
  streams.reserve(calls.size());
  for (Calls& own : calls) streams.push_back(random_stream(random, own));
  const std::string bytes = file_of(streams);
  const TraceView trace(bytes);
  trace.verify();
  ASSERT_EQ(trace.ranks(), 50);
  for (int rank = 0; rank < trace.ranks(); ++rank) EXPECT_EQ(calls_in(trace, rank), calls[rank]);
}

TEST(Files, AreRefusedWithAnyByteChangedOrMissing) {
  std::mt19937_64 random(2);
  Calls calls;
  const std::string bytes = file_of(std::vector{random_stream(random, calls)});
  for (std::size_t place = 0; place < bytes.size(); ++place) {
    EXPECT_THROW(TraceView(bytes.substr(0, place)).verify(), Error) << place;
    std::string changed = bytes;
    changed[place] = static_cast<char>(changed[place] ^ 1 << place % 8);
    EXPECT_THROW(TraceView(changed).verify(), Error) << place;
    // Damage that got past the checksum must still be read safely.
    try {
      EXPECT_LE(calls_in(TraceView(changed), 0).size(), 1000U);
    } catch (const Error& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("the trace ")) << error.what();
    }
  }
}

}  // namespace
}  // namespace tutti::replay
