#include "message/endpoints.hpp"

namespace tutti::message {

Endpoints::Endpoints(const platform::Platform& platform, Settings settings)
    : first_(platform, std::move(settings)) {
  admit(first_);
}

Endpoint& Endpoints::at(int index) {
  if (index == 0) return first_;
  Further& further = further_[index];
  if (!further.endpoint) {
    further.mutex = first_.platform().mutex.make_another();
    further.endpoint = std::make_unique<Endpoint>(first_, index);
    further.endpoint->lock().set_mutex(*further.mutex);
    admit(*further.endpoint);
    for_each([this](Endpoint& endpoint) { endpoint.progress().set_siblings(*this); });
  }
  return *further.endpoint;
}

void Endpoints::admit(Endpoint& endpoint) {
  lock_.add(endpoint.lock());
  if (first_.progress().threaded()) endpoint.progress().enable_threads();
  if (witness_ != nullptr) endpoint.progress().set_witness(*witness_);
  endpoint.set_watcher(watcher_);
  if (pins_all_) pins_.emplace_back(endpoint.lock());
  const int place = count();
  opened_[place] = &endpoint;
  count_.store(place + 1, std::memory_order_release);
}

void Endpoints::enable_threads() {
  for_each([](Endpoint& endpoint) {
    if (!endpoint.progress().threaded()) endpoint.progress().enable_threads();
  });
}

void Endpoints::set_witness(Witness& witness) {
  witness_ = &witness;
  for_each([&](Endpoint& endpoint) { endpoint.progress().set_witness(witness); });
}

void Endpoints::set_watcher(UnexpectedWatcher* watcher) {
  watcher_ = watcher;
  for_each([&](Endpoint& endpoint) { endpoint.set_watcher(watcher); });
}

void Endpoints::pin_all() {
  if (std::exchange(pins_all_, true)) return;
  for_each([this](Endpoint& endpoint) { pins_.emplace_back(endpoint.lock()); });
}

}  // namespace tutti::message
