#pragma once

// Everything needed to write and train a model.

#include <hindsight/core/error.h>
#include <hindsight/engine/embeddings/embedding_table.h>
#include <hindsight/engine/loading/loader.h>
#include <hindsight/engine/model/scalable_gnn.h>
#include <hindsight/engine/predictor.h>
#include <hindsight/engine/recipe/model_registry.h>
#include <hindsight/engine/trainer.h>
#include <hindsight/io/generators.h>
#include <hindsight/io/load.h>
#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/linear.h>
#include <hindsight/kernels/messages.h>
#include <hindsight/kernels/noise.h>
#include <hindsight/models/convolutions.h>
#include <hindsight/models/lipschitz.h>
#include <hindsight/partition/partition.h>
