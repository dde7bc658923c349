#include "diagnosis/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace tutti::diagnosis {
namespace {

constexpr std::size_t most_named_needs = 3;

/// Names come from the program, and must not steer the terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
  return text;
}

/// As "MPI_Ssend" does, and "MPI_Wait" does not.
bool names_its_direction(std::string_view call) {
  constexpr std::array verbs{"Send", "send", "Recv", "recv", "Probe", "probe"};
  return std::ranges::any_of(
      verbs, [&](const char* verb) { return call.find(verb) != std::string_view::npos; });
}

class Wording {
 public:
  Wording(const Testimony& testimony, std::optional<int> ring)
      : testimony_(testimony), ring_(ring) {}

  Sentence of(const Wait& wait) const {
    const bool has_own_trouble = std::ranges::any_of(wait.needs, [](const Need& need) {
      return need.kind != Need::Kind::joint && need.address.peer >= 0;
    });
    if (testimony_.finalizing && !has_own_trouble && wait.call == "MPI_Finalize") {
      return {"has entered MPI_Finalize", printable(wait.place), "has entered MPI_Finalize"};
    }
    const std::string topic =
        fmt::format("{} in {}", testimony_.state == Testimony::State::polling ? "polls" : "waits",
                    wait.call.empty() ? "an MPI call" : wait.call);
    return {printable(topic + needs_of(wait)), printable(wait.place), topic};
  }

  Sentence of(const Stray& stray) const {
    constexpr std::array advice{"", ". Is one of the tags wrong?", ". Is the source wrong?",
                                ". Is one of the communicators wrong?"};
    const std::string topic = "holds an unmatched message";
    if (stray.misfit == Stray::Misfit::collective) {
      return {printable(fmt::format("{} of {} from {}{}. Did it skip that call?", topic,
                                    stray.operation, peer_of(stray.address),
                                    communicator_of(stray.address))),
              "", topic};
    }
    const bool shows_communicator = stray.misfit != Stray::Misfit::tag;
    return {printable(fmt::format("{} from {} with tag {}{}{}", topic, peer_of(stray.address),
                                  stray.address.tag,
                                  shows_communicator ? communicator_of(stray.address) : "",
                                  advice.at(static_cast<std::size_t>(stray.misfit)))),
            "", topic};
  }

 private:
  std::string needs_of(const Wait& wait) const {
    const bool is_plain = names_its_direction(wait.call);
    std::vector<std::string> texts;
    for (const Need& need : wait.needs) {
      std::string text = of(need, is_plain);
      if (!text.empty() && std::ranges::count(texts, text) == 0) texts.push_back(std::move(text));
    }
    const char* link = wait.needs_all ? ", and" : ", or";
    const std::size_t named = std::min(texts.size(), most_named_needs);
    std::string all;
    for (std::size_t index = 0; index < named; ++index) {
      all += fmt::format("{} {}", index > 0 ? link : "", texts[index]);
    }
    const Count more = wait.left_out + static_cast<Count>(texts.size() - named);
    return more > 0 ? fmt::format("{}{} {} more", all, link, more) : all;
  }

  std::string of(const Need& need, bool is_plain) const {
    const Address& address = need.address;
    if (need.is_point_to_point()) {
      const char* way = need.is_send() ? "to" : "from";
      const char* noun = need.is_send() ? "for a send " : "for a message ";
      return fmt::format("{}{} {}, {}{}", is_plain ? "" : noun, way, peer_of(address),
                         address.tag == any_tag ? "any tag" : fmt::format("tag {}", address.tag),
                         address.communicator.empty() ? "" : "," + communicator_of(address));
    }
    if (need.kind == Need::Kind::mismatch) {
      return fmt::format(
          "{}{}but {} {}", address.communicator.empty() ? "" : "on " + address.communicator,
          address.communicator.empty() ? "" : ", ", peer_of(address), need.operation);
    }
    if (address.peer < 0) return need.operation.empty() ? "" : "for " + need.operation;
    return fmt::format("for {}{}{}{}", peer_of(address), need.operation.empty() ? "" : " in ",
                       need.operation, communicator_of(address));
  }

  std::string peer_of(const Address& address) const {
    if (address.peer == any_source) return "any rank";
    if (ring_) {
      const int ahead = ((address.peer - testimony_.rank) % *ring_ + *ring_) % *ring_;
      return fmt::format("rank{:+}", 2 * ahead > *ring_ ? ahead - *ring_ : ahead);
    }
    const int there = address.peer_in_communicator;
    if (there == undefined || there == address.peer) return fmt::format("rank {}", address.peer);
    return fmt::format("rank {} ({} in the communicator)", address.peer, there);
  }

  static std::string communicator_of(const Address& address) {
    return address.communicator.empty() ? "" : " on " + address.communicator;
  }

  const Testimony& testimony_;
  std::optional<int> ring_;
};

const char* without_wait(Testimony::State state) {
  using enum Testimony::State;
  switch (state) {
    case unborn: return "has not called MPI_Init";
    case inactive: return "is past MPI_Finalize";
    case stopped: return "is stopped by a signal or a debugger";
    case sleeping: return "sleeps";
    case ended: return "has ended";
    case waiting: return "waits in an MPI call";
    case polling: return "polls in an MPI call";
    case running: break;
  }
  return "is running";
}

}  // namespace

std::vector<Sentence> put_into_words(const Testimony& testimony, std::optional<int> ring) {
  const Wording wording(testimony, ring);
  std::vector<Sentence> sentences;
  for (const Wait& wait : testimony.waits) sentences.push_back(wording.of(wait));
  if (sentences.empty()) {
    sentences.push_back({without_wait(testimony.state), "", without_wait(testimony.state)});
  }
  if (testimony.stray) sentences.push_back(wording.of(*testimony.stray));
  return sentences;
}

std::string state_of(const Testimony& testimony) {
  std::string state;
  for (const Sentence& sentence : put_into_words(testimony)) {
    state += fmt::format("{}{}{}{}", state.empty() ? "" : "; ", sentence.text,
                         sentence.place.empty() ? "" : " at ", sentence.place);
  }
  return state;
}

}  // namespace tutti::diagnosis
