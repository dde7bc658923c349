#include "collective/side.hpp"

#include <algorithm>

#include "collective/host_layout.hpp"

namespace tutti::collective {

int Selection::look_up(int rank) const {
  switch (rule) {
    case Rule::all_by_host: return layout->rank_at_position(rank);
    case Rule::host: return layout->rank_at(index, rank);
    case Rule::rail: return layout->rank_at(rank, std::min(index, layout->size_of(rank) - 1));
    default: return rank;
  }
}

Side Side::by_host(const HostLayout& layout) const {
  const Selection ordered{Selection::Rule::all_by_host, 0, &layout};
  return {group, context, size, layout.position_of(own_rank), nullptr, ordered};
}

Side Side::own_host(const HostLayout& layout) const {
  const int host = layout.host_of(own_rank);
  const Selection members{Selection::Rule::host, host, &layout};
  return {group, context, layout.size_of(host), layout.place_of(own_rank), nullptr, members};
}

Side Side::rail(const HostLayout& layout, int place, int rails) const {
  const Selection members{Selection::Rule::rail, place, &layout, rails};
  return {group, context, layout.hosts(), layout.host_of(own_rank), nullptr, members};
}

}  // namespace tutti::collective
