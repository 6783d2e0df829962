if(NOT HINDSIGHT_WITH_TORCH)
  return()
endif()

hindsight_library(models
  SOURCES architecture.cpp convolutions.cpp dense.cpp gin.cpp lipschitz.cpp make_model.cpp
          train_recipe.cpp
          attention_conv.cpp pna_conv.cpp residual_convs.cpp
  PUBLIC_HEADERS architecture.h conv_stack.h convolutions.h dense.h gin.h hindsight.h lipschitz.h
                 make_model.h predict_recipe.h train_recipe.h
                 attention_conv.h pna_conv.h residual_convs.h
  PUBLIC hindsight_engine)
add_library(Hindsight::hindsight ALIAS hindsight_models)
