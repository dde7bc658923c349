#include "front/forms.hpp"

namespace tutti::front {

Ref<Request> hand_over(const Ref<collective::CollectiveRequest>& request, const Communicator& comm,
                       Kept kept) {
  request->set_owner(comm);
  if (kept.first != nullptr) request->keep(*kept.first);
  if (kept.second != nullptr) request->keep(*kept.second);
  return request;
}

void check_alias(const runtime::Rank& rank, const void* address, const Communicator& comm,
                 Habit habit) {
  if (address == nullptr) return;
  constexpr const char* refusal = "sendbuf and recvbuf are both {}; pass MPI_IN_PLACE as sendbuf";
  if (comm.is_inter()) fail(ErrorClass::buffer, refusal, address);
  rank.leniency().tolerate(habit, ErrorClass::buffer, refusal, address);
}

}  // namespace tutti::front
