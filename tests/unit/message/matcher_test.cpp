// The hashed queues against the standard's rule: a linear search for the earliest match.

#include "message/matcher.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <list>
#include <random>

namespace tutti::message {
namespace {

bool matches(const Envelope& receive, const Envelope& message) {
  return receive.context == message.context &&
         (receive.source == any_source || receive.source == message.source) &&
         (receive.tag == any_tag || receive.tag == message.tag);
}

/// Adds, finds and removes at random, in waves that let the queue grow long and run empty.
template <class Node, class Queue>
void compare_with_a_list(Queue& queue, bool holds_receives) {
  std::mt19937 random(7);
  std::list<Node> model;
  const auto draw = [&](bool wildcards, unsigned tags) {
    const Envelope exact{random() % 2, static_cast<int>(random() % 3),
                         static_cast<int>(random() % tags)};
    return with_wildcards(exact, wildcards ? random() % pattern_count : 0);
  };
  for (unsigned step = 0; step < 60'000 || !model.empty(); ++step) {
    const unsigned tags = step / 10'000 % 2 == 0 ? 3 : 200;
    const bool filling = step < 60'000 && step / 1000 % 2 == 0;
    if (random() % 10 < (filling ? 7U : 1U)) {
      model.emplace_back().key = draw(holds_receives, tags);
      queue.add(model.back());
    }
    const Envelope other = draw(!holds_receives, tags);
    auto earliest = std::ranges::find_if(model, [&](const Node& node) {
      return holds_receives ? matches(node.key, other) : matches(other, node.key);
    });
    ASSERT_EQ(queue.find(other), earliest == model.end() ? nullptr : &*earliest) << step;
    if (model.empty() || (filling && random() % 2 == 0)) continue;
    if (earliest == model.end()) earliest = std::next(model.begin(), random() % model.size());
    queue.remove(*earliest);
    model.erase(earliest);
    ASSERT_EQ(queue.empty(), model.empty());
  }
}

TEST(PostedReceives, FindsTheEarliestMatch) {
  PostedReceives queue;
  compare_with_a_list<PostedNode>(queue, true);
}

TEST(UnexpectedMessages, FindsTheEarliestMatch) {
  Pool pool;
  UnexpectedMessages queue(pool);
  compare_with_a_list<UnexpectedNode>(queue, false);
}

}  // namespace
}  // namespace tutti::message
