#include "profile/page.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "profile/findings.hpp"
#include "profile/json_text.hpp"
#include "profile/overview.hpp"
#include "profile/region.hpp"
#include "profile/request.hpp"
#include "profile/wording.hpp"

namespace tutti::profile {
namespace {

#include "page_files.inc"

constexpr int page_version = 1;
constexpr std::size_t most_matrix_cells = std::size_t{1} << 17;
constexpr std::size_t most_page_arrows = page_events / 2;

/// Writes a JSON array of whole numbers, of which there may be millions.
class Numbers {
 public:
  explicit Numbers(Sink& sink) : sink_(sink) { sink_.put("["); }

  void add(std::initializer_list<Count> numbers) {
    for (const Count number : numbers) {
      if (!std::exchange(is_first_, false)) sink_.put(",");
      sink_.put_number(number);
    }
  }
  void close() { sink_.put("]"); }

 private:
  Sink& sink_;
  bool is_first_ = true;
};

/// With no "<" in it, text cannot end the script element that holds it.
std::string script_text(const Json& value) {
  std::string text;
  for (const char letter : json_text(value)) {
    if (letter == '<') {
      text += "\\u003c";
    } else {
      text += letter;
    }
  }
  return text;
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  unsigned bits = 0;
  int count = 0;
  for (const unsigned char byte : bytes) {
    bits = bits << 8 | byte;
    for (count += 8; count >= 6; count -= 6) text += digits[bits >> (count - 6) & 63];
  }
  if (count > 0) text += digits[bits << (6 - count) & 63];
  return text;
}

Json totals_json(const std::vector<CallTotal>& totals) {
  Json rows = Json::array();
  for (const CallTotal& total : totals) {
    rows.push_back({{"call", total.name.call},
                    {"place", total.name.place},
                    {"kind", static_cast<int>(total.kind)},
                    {"ranks", total.ranks},
                    {"calls", total.sum.calls},
                    {"unfinished", total.sum.unfinished},
                    {"time", total.sum.time},
                    {"longest", total.sum.longest},
                    {"computingBefore", total.sum.computing_before},
                    {"bytes", total.sum.bytes},
                    {"least", total.least},
                    {"leastRank", total.least_rank},
                    {"most", total.most},
                    {"mostRank", total.most_rank}});
  }
  return rows;
}

Json links_json(const JobFacts& job) {
  Json rows = Json::array();
  for (const LinkUse& link : job.links) {
    rows.push_back({{"name", link.name}, {"bytes", link.bytes}, {"busy", link.busy_seconds * 1e9}});
  }
  return rows;
}

/// The calls of a rank that the page holds: those before `head`, and those from `tail` on.
struct Excerpt {
  int head, tail;
  bool has_gap;

  bool has(int call) const { return call < head || call >= tail; }
};

Excerpt excerpt_of(const RankRecord& rank, Count most) {
  const int count = static_cast<int>(rank.calls.size());
  const int gap = rank.calls_before_gap;
  if (count <= most) return gap < 0 ? Excerpt{count, count, false} : Excerpt{gap, gap, true};
  const int half = static_cast<int>(most / 2);
  return {gap < 0 ? half : std::min(half, gap), std::max(count - half, gap), true};
}

class PageWriter {
 public:
  PageWriter(const Profile& profile, Sink& sink) : profile_(profile), sink_(sink) {
    const int size = static_cast<int>(profile.ranks.size());
    const Count most = host::recording::Budget::of(size, page_events).events;
    for (const RankRecord& rank : profile.ranks) {
      excerpts_.push_back(excerpt_of(rank, most));
      left_out_ += rank.dropped_events + excerpts_.back().tail - excerpts_.back().head;
    }
    for (const Arrow& arrow : profile.arrows) {
      if (excerpts_[arrow.from].has(arrow.send_call) &&
          excerpts_[arrow.to].has(arrow.receive_call)) {
        arrows_.push_back(&arrow);
      }
    }
    thin_arrows();
  }

  /// The template has a {{name}} for each part. What is put there is not searched again.
  void write() {
    std::string_view rest = page_html;
    for (std::size_t mark = 0; (mark = rest.find("{{")) != std::string_view::npos;) {
      const std::size_t end = rest.find("}}", mark);
      sink_.put(rest.substr(0, mark));
      put_part(rest.substr(mark + 2, end - mark - 2));
      rest.remove_prefix(end + 2);
    }
    sink_.put(rest);
  }

 private:
  void thin_arrows() {
    if (arrows_.size() <= most_page_arrows) return;
    std::ranges::sort(arrows_, {}, [&](const Arrow* arrow) { return profile_.sent_at(*arrow); });
    left_out_ += 2 * static_cast<Count>(arrows_.size() - most_page_arrows);
    arrows_.erase(arrows_.begin() + most_page_arrows / 2, arrows_.end() - most_page_arrows / 2);
  }

  void put_part(std::string_view name) {
    if (name == "style") sink_.put(page_css);
    if (name == "script") sink_.put(page_js);
    if (name == "command") sink_.put(escape_html(profile_.job.command));
    if (name == "summary") sink_.put(escape_html(summary()));
    if (name == "notices") put_notices();
    if (name == "region") sink_.put(region_html(profile_));
    if (name == "findings") put_findings();
    if (name == "reordering") put_reordering();
    if (name == "network") put_network();
    if (name == "data") put_data();
  }

  std::string summary() const {
    const JobFacts& job = profile_.job;
    const std::string time = spell_time(static_cast<double>(profile_.duration));
    const std::string ranks = spell_count(std::ssize(profile_.ranks), "rank");
    const std::string hosts = spell_count(std::ssize(job.hosts), "host");
    if (job.platform) {
      return fmt::format("{} of simulated time · {} on {} of {}", time, ranks, hosts,
                         *job.platform);
    }
    return fmt::format("{} from MPI_Init on · {} on {}", time, ranks,
                       job.hosts.size() == 1 ? job.hosts[0] : hosts);
  }

  void put_notices() {
    const JobFacts& job = profile_.job;
    if (job.status != 0) {
      sink_.put(fmt::format(
          R"(<div class="notice failure"><b>The job ended with status {}.</b><pre>{}</pre></div>)",
          job.status, escape_html(job.failure)));
    }
    if (const Count missing = std::ssize(profile_.ranks) - profile_.recorded_ranks(); missing > 0) {
      sink_.put(fmt::format(
          R"(<div class="notice"><b>{} left no record.</b> A rank has none if it did not get )"
          "through MPI_Init, or if its host was lost.</div>",
          spell_count(missing, "rank")));
    }
  }

  void put_findings() {
    for (const Finding& finding : largest_costs(profile_)) {
      sink_.put(fmt::format(R"(<li class="kind-{}"><p class="share"><b>{}</b> of the time</p>)"
                            "<h3>{}</h3><p>{}</p></li>",
                            finding.kind ? static_cast<int>(*finding.kind) : call_kinds,
                            escape_html(finding.share), escape_html(finding.title),
                            escape_html(finding.explanation)));
    }
  }

  void put_reordering() {
    const std::optional<ReorderingGain>& gain = profile_.job.reordering;
    if (!gain) return;
    sink_.put(fmt::format(
        R"(<div class="notice" id="reordering"><b>--reorder would save {} of the traffic on )"
        "the program's topologies:</b> {}. That is what it sent there in messages, one-sided calls "
        "and neighbourhood collectives. The program allows reordering, but the flag is safe only "
        "if it then goes by its ranks in the new communicator.</div>",
        escape_html(gain->share()), escape_html(gain->amounts())));
  }

  /// Hosts that are alike share a line.
  void put_network() {
    std::map<int, std::pair<std::string, std::set<std::string>>> uses;
    for (const RankRecord& rank : profile_.ranks) {
      if (rank.provider.empty()) continue;
      auto& [provider, devices] = uses[profile_.job.host_by_rank[rank.rank]];
      provider = rank.provider;
      devices.insert(rank.device);
    }
    if (uses.empty()) return;
    std::map<std::string, std::vector<std::string>> hosts;
    for (const auto& [host, use] : uses) {
      hosts[fmt::format("{} on {}", use.first, fmt::join(use.second, ", "))].push_back(
          profile_.job.hosts[host]);
    }
    std::string lines;
    for (const auto& [use, names] : hosts) {
      lines += fmt::format("{}: {}\n", use, fmt::join(names, ", "));
    }
    sink_.put(fmt::format(
        R"(<div class="notice" id="network"><b>The network of each host</b><pre>{}</pre></div>)",
        escape_html(lines)));
  }

  void put_data() {
    const Matrix matrix = make_matrix(profile_, most_matrix_cells);
    const Activity activity = make_activity(profile_);
    std::string text = script_text({{"version", page_version},
                                    {"duration", profile_.duration},
                                    {"isSimulated", profile_.job.platform.has_value()},
                                    {"hosts", profile_.job.hosts},
                                    {"sites", totals_json(profile_.sites)},
                                    {"functions", totals_json(profile_.functions)},
                                    {"links", links_json(profile_.job)},
                                    {"droppedEvents", left_out_},
                                    {"messagesToOtherJobs", profile_.to_other_jobs.messages},
                                    {"bytesToOtherJobs", profile_.to_other_jobs.bytes},
                                    {"matrixGroup", 1 << matrix.shift},
                                    {"activityWidth", activity.width},
                                    {"activityColumns", activity.columns},
                                    {"activityLevels", Activity::levels}});
    text.pop_back();  // More members follow.
    sink_.put(text);
    sink_.put(fmt::format(",\n\"activity\":\"{}\"", base64(activity.cells)));
    put_table("sizes", profile_.sizes, [](Numbers& numbers, const Traffic& traffic) {
      numbers.add({traffic.messages, traffic.bytes});
    });
    put_table("matrix", matrix.cells, [](Numbers& numbers, const Matrix::Cell& cell) {
      numbers.add({cell.from, cell.to, cell.traffic.messages, cell.traffic.bytes});
    });
    put_table("arrows", arrows_, [&](Numbers& numbers, const Arrow* arrow) {
      const Nanoseconds sent = profile_.sent_at(*arrow);
      numbers.add({arrow->from, profile_.send_of(*arrow).lane, arrow->to,
                   profile_.receive_of(*arrow).lane, sent, profile_.received_at(*arrow) - sent});
    });
    put_table("ranks", profile_.ranks,
              [&](Numbers& numbers, auto& rank) { add_rank(numbers, rank); });
    put_table("calls", profile_.ranks,
              [&](Numbers& numbers, auto& rank) { add_calls(numbers, rank); });
    sink_.put("}");
  }

  /// The rows follow each other in one flat array.
  void put_table(std::string_view name, const auto& rows, const auto& add_row) {
    sink_.put(fmt::format(",\n\"{}\":", name));
    Numbers numbers(sink_);
    for (const auto& row : rows) add_row(numbers, row);
    numbers.close();
  }

  /// Its host, begin and end; the number of its calls; the gap in those; its time in each kind.
  void add_rank(Numbers& numbers, const RankRecord& rank) const {
    const auto [head, tail, has_gap] = excerpts_[rank.rank];
    const Count count = std::ssize(rank.calls);
    const Nanoseconds gap_begin = head > 0 ? rank.calls[head - 1].end : rank.begin;
    const Nanoseconds gap_end = tail < count ? rank.calls[tail].begin : rank.end;
    numbers.add({profile_.job.host_by_rank[rank.rank], rank.begin, rank.end, count - (tail - head),
                 has_gap ? gap_begin : 0, has_gap ? std::max(gap_begin, gap_end) : 0});
    for (int kind = 0; kind < call_kinds; ++kind) numbers.add({rank.time_in(CallKind(kind))});
  }

  /// Site, lane, time since the end of the call before, length, bytes, and repeats or, for a call
  /// that did not return, zero.
  void add_calls(Numbers& numbers, const RankRecord& rank) const {
    Nanoseconds before = rank.begin;
    for (int index = 0; const Call& call : rank.calls) {
      if (!excerpts_[rank.rank].has(index++)) continue;
      numbers.add({call.site, call.lane, call.begin - std::exchange(before, call.end),
                   call.end - call.begin, call.bytes, call.is_unfinished ? 0 : call.repeats});
    }
  }

  const Profile& profile_;
  Sink& sink_;
  std::vector<Excerpt> excerpts_;  ///< By rank.
  std::vector<const Arrow*> arrows_;
  Count left_out_ = 0;
};

}  // namespace

void write_page(const Profile& profile, Sink& sink) { PageWriter(profile, sink).write(); }

}  // namespace tutti::profile
