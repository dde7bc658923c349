#include "collective/cost_model.hpp"

#include <iterator>

#include "collective/tuning.hpp"

namespace tutti::collective {

// Neighbours share a switch; the routes of far hosts collide in pairs. The envelope stands for the
// rate of messages that an adapter can take.
CostModel switched_cluster(const LinkCosts& link) {
  const Count latency = link.message - 2 * link.per_message;
  const CostModel::Traffic lone{latency, latency, 100};
  const CostModel::Traffic colliding{latency, latency, 200};
  // A rank copies a byte in about the time in which it reduces one.
  const Count copy_percent = link.reduce_percent > 0 ? link.reduce_percent : 100;
  const Count inside = kibibyte * copy_percent / 100;
  CostModel costs{.pairing = lone,
                  .next = lone,
                  .star = lone,
                  .inside_host = {inside, inside, copy_percent},
                  .band_count = 2,
                  .envelope_bytes = 256,
                  .per_message = link.per_message,
                  .per_message_inside = inside,
                  .reduce_percent = link.reduce_percent};
  costs.any_shift = costs.all_pairs = {latency, latency, 125};
  for (int bit = 0; bit < std::ssize(costs.shift); ++bit) {
    costs.shift[bit] = costs.swap[bit] = bit < 3 ? lone : colliding;
    costs.rise[bit] = lone;
    costs.fan[bit] = {latency, latency, Count{100} * (bit + 1)};
  }
  costs.bands[1] = {segment_bytes + costs.envelope_bytes, 100 + 100 * link.handshake / latency,
                    100};
  return costs;
}

}  // namespace tutti::collective
