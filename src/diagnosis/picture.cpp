#include "diagnosis/picture.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/settings.hpp"
#include "diagnosis/stuck.hpp"
#include "diagnosis/wording.hpp"

namespace tutti::diagnosis {
namespace {

/// So few ranks get a line each, which is easier to read and to search.
constexpr std::size_t most_unfolded_ranks = 8;
constexpr std::size_t most_lines = 18;
constexpr std::size_t fewest_in_pattern = 3;
constexpr std::size_t most_cycle_ranks = 8;
/// A longer line does not push the others' places to the right.
constexpr std::size_t widest_aligned_text = 80;

struct Line {
  std::vector<int> ranks;
  Sentence sentence;
};

using Folded = std::map<Sentence, std::vector<int>>;

void add_once(std::vector<int>& ranks, int rank) {
  if (ranks.empty() || ranks.back() != rank) ranks.push_back(rank);
}

std::vector<Line> unfolded(const Testimonies& testimonies) {
  std::vector<Line> lines;
  for (const auto& [rank, testimony] : testimonies) {
    for (Sentence& sentence : put_into_words(testimony)) lines.push_back({{rank}, sentence});
  }
  return lines;
}

/// Each sentence is worded in the way that it shares with more ranks: by peer or by distance.
std::vector<Line> folded(const Testimonies& testimonies, int job_size) {
  Folded by_peer;
  Folded by_distance;
  for (const auto& [rank, testimony] : testimonies) {
    for (const Sentence& sentence : put_into_words(testimony)) add_once(by_peer[sentence], rank);
    for (const Sentence& sentence : put_into_words(testimony, job_size)) {
      add_once(by_distance[sentence], rank);
    }
  }
  Folded chosen;
  for (const auto& [rank, testimony] : testimonies) {
    const std::vector<Sentence> plain = put_into_words(testimony);
    const std::vector<Sentence> relative = put_into_words(testimony, job_size);
    for (std::size_t index = 0; index < plain.size(); ++index) {
      const std::size_t alike = by_distance[relative[index]].size();
      const bool is_pattern = alike >= fewest_in_pattern && alike > by_peer[plain[index]].size();
      add_once(chosen[is_pattern ? relative[index] : plain[index]], rank);
    }
  }
  std::vector<Line> lines;
  for (auto& [sentence, ranks] : chosen) lines.push_back({std::move(ranks), sentence});
  return lines;
}

/// Merges the smaller lines of each call at each place. A rank in a call of its own, which is often
/// the cause, keeps its line.
std::vector<Line> shortened(std::vector<Line> lines) {
  if (lines.size() <= most_lines) return lines;
  std::ranges::stable_sort(lines, std::greater(),
                           [](const Line& line) { return line.ranks.size(); });
  std::map<Sentence, std::vector<Line>> topics;
  for (Line& line : lines) {
    topics[{line.sentence.topic, line.sentence.place}].push_back(std::move(line));
  }
  const std::size_t each = std::max<std::size_t>(most_lines / topics.size(), 1);
  lines.clear();
  for (auto& [topic, own] : topics) {
    const std::size_t kept = own.size() <= each ? own.size() : each - 1;
    Line rest{{}, topic};
    for (const Line& line : std::span(own).subspan(kept)) {
      rest.ranks.insert(rest.ranks.end(), line.ranks.begin(), line.ranks.end());
    }
    std::ranges::sort(rest.ranks);
    rest.ranks.erase(std::unique(rest.ranks.begin(), rest.ranks.end()), rest.ranks.end());
    own.resize(kept);
    if (!rest.ranks.empty()) own.push_back(std::move(rest));
    lines.insert(lines.end(), own.begin(), own.end());
  }
  return lines;
}

std::string in_plural(std::string text) {
  const std::size_t end = std::min(text.find(' '), text.size());
  const std::string verb = text.substr(0, end);
  return text.replace(0, end,
                      verb == "has"  ? "have"
                      : verb == "is" ? "are"
                                     : verb.substr(0, end - 1));
}

std::string draw(const Testimonies& testimonies, int job_size) {
  std::vector<Line> lines =
      shortened(testimonies.size() <= most_unfolded_ranks ? unfolded(testimonies)
                                                          : folded(testimonies, job_size));
  std::ranges::stable_sort(lines, {}, [](const Line& line) {
    return std::pair(line.ranks.front(), line.sentence.topic.starts_with("holds"));
  });
  const std::size_t cut = lines.size() - std::min(lines.size(), 2 * most_lines);
  lines.resize(lines.size() - cut);
  std::size_t ranks_width = 0;
  std::size_t text_width = 0;
  for (Line& line : lines) {
    std::string& text = line.sentence.text;
    if (line.ranks.size() > 1) text = in_plural(text);
    ranks_width = std::max(ranks_width, name_ranks(line.ranks).size());
    if (!line.sentence.place.empty() && text.size() <= widest_aligned_text) {
      text_width = std::max(text_width, text.size());
    }
  }
  std::string picture;
  for (const auto& [ranks, sentence] : lines) {
    picture += fmt::format("\n  {:{}}  ", name_ranks(ranks), ranks_width);
    picture += sentence.place.empty()
                   ? sentence.text
                   : fmt::format("{:{}}    {}", sentence.text, text_width, sentence.place);
  }
  return cut > 0 ? fmt::format("{}\n  and {} more lines", picture, cut) : picture;
}

std::string describe_cycle(const std::vector<int>& cycle) {
  if (cycle.empty()) return {};
  if (cycle.size() == 1) return fmt::format("\n  The cycle: rank {} waits for itself.", cycle[0]);
  std::string text = "\n  The cycle: rank ";
  for (std::size_t index = 0; index < cycle.size(); ++index) {
    if (index + 1 < most_cycle_ranks || index + 1 == cycle.size()) {
      text += fmt::format("{} -> ", cycle[index]);
    } else if (index + 1 == most_cycle_ranks) {
      text += "... -> ";
    }
  }
  text += std::to_string(cycle.front());
  return cycle.size() > most_cycle_ranks ? fmt::format("{} ({} ranks)", text, cycle.size()) : text;
}

bool has_mismatch(const Testimony& testimony) {
  return std::ranges::any_of(testimony.waits, [](const Wait& wait) {
    return std::ranges::count(wait.needs, Need::Kind::mismatch, &Need::kind) > 0;
  });
}

/// About the first send that a buffer would have let go, or that can never be received.
std::string advise_on_sends(const Testimonies& testimonies, bool is_certain) {
  for (const auto& [rank, testimony] : testimonies) {
    for (const Wait& wait : testimony.waits) {
      for (const Need& need : wait.needs) {
        const auto peer = testimonies.find(need.address.peer);
        if (need.is_send() && peer != testimonies.end() && peer->second.finalizing) {
          return fmt::format(
              "\n  The message from rank {} with tag {} is never received: rank {} has entered "
              "MPI_Finalize.",
              rank, need.address.tag, peer->first);
        }
        const bool may_be_held =
            testimony.is_checked && peer != testimonies.end() && !peer->second.waits.empty();
        if (need.kind != Need::Kind::standard_send || !(is_certain || may_be_held)) continue;
        if (!is_certain) return "\n  Under --check, a standard send waits for its receive.";
        return fmt::format(
            "\n  A standard send returns before its receive is posted only if MPI buffers it, "
            "which {}.",
            testimony.is_checked ? "--check does not" : "a program must not rely on");
      }
    }
  }
  return {};
}

std::string advise_on_reordering(const Testimonies& testimonies) {
  const auto has_reordered = [](const auto& entry) { return entry.second.has_reordered; };
  return std::ranges::any_of(testimonies, has_reordered) ? reordering_advice : "";
}

}  // namespace

std::string describe_deadlock(const Testimonies& stuck, int job_size) {
  const std::string headline =
      std::ssize(stuck) == job_size
          ? "deadlock: no rank can continue"
          : fmt::format("deadlock: {} of {} ranks can never continue", stuck.size(), job_size);
  if (std::ranges::any_of(stuck, [](const auto& entry) { return has_mismatch(entry.second); })) {
    return headline + draw(stuck, job_size) +
           "\n  All ranks of a communicator must make the same collective calls in the same "
           "order." +
           advise_on_reordering(stuck);
  }
  return headline + draw(stuck, job_size) + describe_cycle(find_cycle(stuck)) +
         advise_on_sends(stuck, true) + advise_on_reordering(stuck);
}

std::string describe_job(Testimonies testimonies, int job_size) {
  for (int rank = 0; rank < job_size; ++rank) {
    Testimony& testimony = testimonies[rank];
    testimony.rank = rank;
    // Its receive may be yet to come.
    if (testimony.stray && testimony.stray->operation.empty())
      testimony.stray->misfit = Stray::Misfit::several;
  }
  return draw(testimonies, job_size) + advise_on_sends(testimonies, false) +
         advise_on_reordering(testimonies);
}

}  // namespace tutti::diagnosis
