#include "sim/preload/hand_over.hpp"

namespace tutti::sim {

void signal_scheduler(SharedSegment segment) { segment.header().bell.raise(); }

void await_turn(RankSlot& slot) {
  while (slot.turn.value() == 0) slot.turn.sleep_while(0);
}

}  // namespace tutti::sim
