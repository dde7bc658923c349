#include "rma/window.hpp"
