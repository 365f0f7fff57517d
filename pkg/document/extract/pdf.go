package extract

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/responses"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

const (
	pdfMemoryPages = 8192 // of 64 KB
	captionBytes   = 80   // a scanner's stamp or a page number is shorter
)

// pdf is an open file in a sandbox of its own. Its methods panic on any error of
// pdfium's, which inTurn reports as damage.
type pdf struct {
	pdfium.Pdfium
	file references.FPDF_DOCUMENT
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (e *Extractor) readPDF(ctx context.Context, name string, data []byte) (Document, error) {
	return withPDF(ctx, e, data, func(p pdf) (Document, error) {
		var text strings.Builder
		var pictures []Picture
		tidy := strings.NewReplacer("\r\n", "\n", "\x02", "-", "\ufffe", "-") // pdfium's marks for a hyphen that ends a line
		for i := range must(p.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: p.file})).PageCount {
			page := p.page(i)
			words := strings.TrimSpace(tidy.Replace(p.text(page)))
			if words == "" || len(words) < captionBytes && p.hasImage(page) {
				pictures = append(pictures, Picture{Offset: text.Len(), Load: e.renderer(name, data, i)})
			}
			p.close(page)
			fmt.Fprintf(&text, "[page %d]\n%s\n", i+1, words)
			if text.Len() > maxUnpacked {
				return Document{}, errTooLarge
			}
		}
		return Document{Text: text.String(), Images: pictures}, nil
	})
}

func (e *Extractor) renderer(name string, data []byte, index int) func(context.Context) (Image, error) {
	render := func(p pdf) (Image, error) {
		return asJPEG(must(p.RenderPageInPixels(&requests.RenderPageInPixels{Page: p.page(index), Width: maxSide, Height: maxSide})).Result.RenderedImage)
	}
	return func(ctx context.Context) (Image, error) {
		return inTurn(ctx, e, name, func(ctx context.Context) (Image, error) { return withPDF(ctx, e, data, render) })
	}
}

// page loads a page with its form fields and annotations made part of its content.
func (p pdf) page(index int) requests.Page {
	load := func() requests.Page {
		return requests.Page{ByReference: &must(p.FPDF_LoadPage(&requests.FPDF_LoadPage{Document: p.file, Index: index})).Page}
	}
	page := load()
	if must(p.FPDFPage_Flatten(&requests.FPDFPage_Flatten{Page: page})).Result != responses.FPDFPage_FlattenResultSuccess {
		return page
	}
	p.close(page)
	return load()
}

func (p pdf) close(page requests.Page) {
	must(p.FPDF_ClosePage(&requests.FPDF_ClosePage{Page: *page.ByReference}))
}

// text takes a page in one call, where GetPageText makes one for each character.
func (p pdf) text(page requests.Page) string {
	layer := must(p.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})).TextPage
	count := must(p.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: layer})).Count
	text := must(p.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: layer, Count: count})).Text
	must(p.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: layer}))
	return text
}

func (p pdf) hasImage(page requests.Page) bool {
	for i := range must(p.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: page})).Count {
		object := must(p.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: page, Index: i})).PageObject
		if must(p.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object})).Type == enums.FPDF_PAGEOBJ_IMAGE {
			return true
		}
	}
	return false
}

// withPDF opens data for use, and interrupts pdfium when ctx ends.
func withPDF[T any](ctx context.Context, e *Extractor, data []byte, use func(pdf) (T, error)) (none T, err error) {
	if err := e.openPool(); err != nil {
		return none, refusal(fmt.Sprintf("the PDF reader did not start (%v); send it as text or as pictures", err))
	}
	stop := context.AfterFunc(ctx, e.abort)
	defer func() {
		if !stop() {
			_ = e.closePool()
		}
	}()
	sandbox := must(e.pool.GetInstanceWithContext(ctx))
	defer sandbox.Kill() //nolint:errcheck // drops the sandbox whole, whatever state the file left it in
	opened, err := sandbox.OpenDocument(&requests.OpenDocument{File: &data})
	if errors.Is(err, pdferrors.ErrPassword) || errors.Is(err, pdferrors.ErrSecurity) {
		return none, errEncrypted
	}
	return use(pdf{sandbox, must(opened, err).Document})
}

func (e *Extractor) openPool() (err error) {
	if e.pool != nil {
		return nil
	}
	config := wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithCloseOnContextDone(true).WithMemoryLimitPages(pdfMemoryPages)
	if cache, err := wazero.NewCompilationCacheWithDir(e.cacheDir); err == nil { // without it, starting is only slower
		config = config.WithCompilationCache(cache)
	}
	var life context.Context
	life, e.abort = context.WithCancel(context.Background())
	e.pool, err = webassembly.Init(webassembly.Config{
		Context: life, MaxTotal: 1, RuntimeConfig: config, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard,
	})
	return err
}

func (e *Extractor) closePool() error {
	if e.pool == nil {
		return nil
	}
	defer func() { e.abort(); e.pool = nil }()
	return e.pool.Close()
}
