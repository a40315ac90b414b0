belljar_layer(plan USES policy)
