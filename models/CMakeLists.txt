if(NOT HINDSIGHT_WITH_TORCH)
  return()
endif()

hindsight_public_headers(
  appnp.h conv_stack.h convolutions.h dense.h gat.h gcn.h gcn2.h gin.h hindsight.h lipschitz.h pna.h
  ready_models.h sage.h sage_jk.h)

hindsight_library(models
  SOURCES conv_stack.cpp convolutions.cpp dense.cpp gin.cpp lipschitz.cpp ready_models.cpp
  PUBLIC hindsight_engine)
add_library(Hindsight::hindsight ALIAS hindsight_models)
