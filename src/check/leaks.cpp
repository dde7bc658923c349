#include "check/leaks.hpp"

#include <map>

#include "collective/call.hpp"
#include "collective/operations.hpp"
#include "comm/communicator.hpp"

namespace tutti::check {
namespace {

/// That each rank reports.
constexpr std::size_t most_leaking_calls = 16;

/// Teams name theirs, which the program cannot free.
std::string_view name_of(const Object& object, Leaks::Kind kind) {
  if (kind == Leaks::Kind::datatype) return static_cast<const datatype::Datatype&>(object).name();
  return static_cast<const comm::Communicator&>(object).name();
}

}  // namespace

std::vector<Leaks::Tally> Leaks::take_tallies() {
  std::map<std::pair<Kind, Origin>, Count> objects;
  for (const auto& [object, making] : std::exchange(made_, {})) {
    if (!name_of(*object, making.first).starts_with("tutti::")) ++objects[making];
  }
  std::vector<Tally> tallies;
  for (const auto& [making, count] : objects) {
    if (tallies.size() == most_leaking_calls) break;
    tallies.push_back({making.second, making.first, count, 1, reporter_.own_rank()});
  }
  return tallies;
}

std::vector<std::string> Leaks::take_warnings() { return put_into_words(take_tallies()); }

std::vector<std::string> Leaks::gather_warnings(collective::Channel& world, bool finished) {
  std::vector<Tally> own = finished ? take_tallies() : std::vector<Tally>();
  own.resize(most_leaking_calls);
  const collective::Side& side = world.local();
  std::vector<Tally> all(side.own_rank == 0 ? own.size() * static_cast<std::size_t>(side.size) : 0);
  const auto sent = datatype::SendBuffer::of(std::span(own));
  collective::run(world, collective::Kind::finalize, [&](collective::Peers peers) {
    return collective::gather(peers, sent, collective::ReceiveBlocks::raw(all.data(), sent.bytes),
                              0);
  });
  std::map<Origin, Tally> merged;
  for (const Tally& tally : all) {
    if (tally.objects == 0) continue;
    const auto [known, is_new] = merged.try_emplace(tally.origin, tally);
    if (is_new) continue;
    known->second.objects += tally.objects;
    ++known->second.ranks;
  }
  own.clear();
  for (const auto& [origin, tally] : merged) own.push_back(tally);
  return put_into_words(own);
}

std::vector<std::string> Leaks::put_into_words(const std::vector<Tally>& tallies) const {
  std::vector<std::string> warnings;
  warnings.reserve(tallies.size());
  for (const auto& [origin, kind, objects, ranks, first_rank] : tallies) {
    const char* noun = kind == Kind::communicator ? "communicator" : "datatype";
    warnings.push_back(fmt::format(
        "check: warning: {} from {}{} {} never freed, on {}",
        objects == ranks ? fmt::format("the {}", noun) : fmt::format("{} {}s", objects, noun),
        origin.call(), reporter_.at(origin.site), objects == ranks ? "is" : "are",
        ranks == 1 ? fmt::format("rank {}", first_rank) : fmt::format("{} ranks", ranks)));
  }
  return warnings;
}

}  // namespace tutti::check
