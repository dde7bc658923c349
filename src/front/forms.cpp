#include "front/forms.hpp"

namespace tutti::front {

Ref<Request> hand_over(const Ref<collective::CollectiveRequest>& request, const Communicator& comm,
                       Kept kept) {
  request->set_owner(comm);
  if (kept.first != nullptr) request->keep(*kept.first);
  if (kept.second != nullptr) request->keep(*kept.second);
  return request;
}

void refuse_alias(const void* address) {
  fail(ErrorClass::buffer, "sendbuf and recvbuf are both {}; pass MPI_IN_PLACE as sendbuf",
       address);
}

}  // namespace tutti::front
