#pragma once

namespace tutti::collective {

/// A platform::Bootstrap that is one too spares each rank a look at the hosts of all the others.
class RegularHosts {
 public:
  /// If the job's ranks fill one host after the other, so many on each but the last. Otherwise 0.
  virtual int ranks_per_host() const = 0;

 protected:
  ~RegularHosts() = default;
};

}  // namespace tutti::collective
