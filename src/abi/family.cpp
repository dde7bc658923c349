// Compiled once for each ABI.

#include "abi/family.hpp"

namespace tutti::abi {

constinit const AbiFamily own_family = AbiFamily::TUTTI_ABI;

}  // namespace tutti::abi
