"""The pigment score beside diagnoses and genetics. Genotypes never enter CohortLens."""
