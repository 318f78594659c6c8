// Library indexes that a process shares with those that it forks.
#pragma once

#include "base/job.h"

// NULL if there is no memory for it. It lasts as long as the process, and takes no more once full.
derived_store *shared_store_create(void);
