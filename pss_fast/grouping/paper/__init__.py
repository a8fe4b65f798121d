"""The methods of "Unsupervised Document and Template Clustering using Multimodal Embeddings"."""
