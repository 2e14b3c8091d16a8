/* The real kernels, for the multiply and the capability that the build names. */
#include "engine/model/layout.h"
#include "tests/cuda-sim/hardware.h"

namespace
{
#include "shaders/cuda/kernels.cu" // NOLINT(bugprone-suspicious-include)
}
