#include "profile/region.hpp"

#include <fmt/core.h>

#include <numeric>

#include "profile/wording.hpp"

namespace tutti::profile {
namespace {

constexpr std::size_t region_sites_shown = 7;
constexpr std::array<const char*, call_kinds + 1> kind_names{
    "Point-to-point", "Collective", "One-sided", "Files", "Other MPI", "Computing"};

/// Of the ranks that entered the region.
struct RegionTotal {
  int ranks = 0;
  const RankRecord* longest = nullptr;
  const RankRecord* shortest = nullptr;
  double time = 0;
  std::array<double, call_kinds + 1> by_kind{};  ///< And last, computing.
};

RegionTotal add_up_region(const Profile& profile) {
  RegionTotal total;
  for (const RankRecord& rank : profile.ranks) {
    const RegionUse& region = rank.region;
    if (region.entries == 0) continue;
    if (total.ranks++ == 0) total.longest = total.shortest = &rank;
    if (region.time > total.longest->region.time) total.longest = &rank;
    if (region.time < total.shortest->region.time) total.shortest = &rank;
    total.time += static_cast<double>(region.time);
    for (std::size_t kind = 0; kind < std::min<std::size_t>(region.in_mpi.size(), call_kinds);
         ++kind) {
      total.by_kind[kind] += static_cast<double>(region.in_mpi[kind]);
    }
  }
  total.by_kind.back() =
      std::max(total.time - std::reduce(total.by_kind.begin(), total.by_kind.end()), 0.0);
  return total;
}

std::string region_row(int kind, std::string_view name, std::string_view place, double time,
                       Count calls, const RegionTotal& total) {
  return fmt::format(
      R"(<tr class="kind-{}"><td class="name swatch">{}</td><td class="name">{}</td>)"
      R"(<td class="bar"><div><span>{}</span><i style="width:{:.1f}%"></i></div></td>)"
      "<td>{}</td><td>{}</td></tr>",
      kind, escape_html(name), escape_html(place), escape_html(spell_share(time, total.time)),
      100 * std::min(time / total.time, 1.0), spell_time(time / total.ranks),
      calls > 0 ? spell_count(calls, "call") : "");
}

std::string region_rows(const Profile& profile, const RegionTotal& total) {
  std::vector<const CallTotal*> sites;
  for (const CallTotal& site : profile.sites) {
    if (site.sum.region_time > 0) sites.push_back(&site);
  }
  std::ranges::stable_sort(sites, std::greater(),
                           [](const CallTotal* site) { return site->sum.region_time; });
  std::string rows = region_row(call_kinds, kind_names.back(), "", total.by_kind.back(), 0, total);
  SiteUse others;
  for (std::size_t place = 0; const CallTotal* site : sites) {
    if (place++ >= region_sites_shown) {
      others.add(site->sum);
      continue;
    }
    rows += region_row(static_cast<int>(site->kind), site->name.call, site->name.place,
                       static_cast<double>(site->sum.region_time), site->sum.region_calls, total);
  }
  if (others.region_time == 0) return rows;
  return rows + region_row(static_cast<int>(CallKind::other), "Other calls", "",
                           static_cast<double>(others.region_time), others.region_calls, total);
}

std::string describe_region(const Profile& profile, const RegionTotal& total) {
  const auto time_of = [](const RankRecord* rank) {
    return static_cast<double>(rank->region.time);
  };
  std::string text = fmt::format(
      "<b>{}</b> on rank {}, which is {} of the run. That rank entered it {}.",
      spell_time(time_of(total.longest)), total.longest->rank,
      escape_html(spell_share(time_of(total.longest), static_cast<double>(profile.duration))),
      total.longest->region.entries == 1 ? "once"
                                         : spell_count(total.longest->region.entries, "time"));
  if (total.ranks > 1) {
    text += fmt::format(" The mean of {} is {}, and the least is {}, on rank {}.",
                        spell_count(total.ranks, "rank"), spell_time(total.time / total.ranks),
                        spell_time(time_of(total.shortest)), total.shortest->rank);
  }
  return text;
}

}  // namespace

std::string region_html(const Profile& profile) {
  const RegionTotal total = add_up_region(profile);
  if (total.ranks == 0) return {};
  std::string html = fmt::format(R"(<section id="region"><h2>The timed region</h2><p>{}</p>)",
                                 describe_region(profile, total));
  if (total.time > 0) {
    std::string parts;
    std::string legend;
    for (int step = 0; step <= call_kinds; ++step) {
      const int kind = (step + call_kinds) % (call_kinds + 1);  // Computing comes first.
      const double time = total.by_kind[kind];
      if (time == 0) continue;
      parts += fmt::format(R"(<i class="kind-{}" style="width:{:.2f}%"></i>)", kind,
                           100 * time / total.time);
      legend += fmt::format(R"(<li class="kind-{}">{} {}</li>)", kind, kind_names[kind],
                            escape_html(spell_share(time, total.time)));
    }
    html += fmt::format(
        R"(<div class="parts">{}</div><ul class="legend">{}</ul><div class="scroller"><table>)"
        R"(<thead><tr><th class="name">Spent in</th><th class="name">Site</th>)"
        R"(<th class="bar">Share of the region</th><th>Mean</th><th>All ranks</th></tr></thead>)"
        "<tbody>{}</tbody></table></div>",
        parts, legend, region_rows(profile, total));
  }
  return html + R"(<p class="note">The rest of this page covers the whole run.</p></section>)";
}

}  // namespace tutti::profile
